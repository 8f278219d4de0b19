#!/bin/sh
# criterion.sh PROGRAM [OPTION...]: runs a Criterion program, and prints its failures, its skipped
# tests with their reasons, and the counts.
set -u
program=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT
"$program" --verbose --color=never --jobs 4 "$@" >"$log" 2>&1 </dev/null
status=$?
grep -v -E '^\[(PASS|RUN |====)\]|^\[----\] Criterion|Test is disabled' "$log"
echo "$(grep -c '^\[PASS\]' "$log") passed, $(grep -c '^\[FAIL\]' "$log") failed," \
	"$(grep '^\[SKIP\]' "$log" | grep -c -v 'Test is disabled') skipped"
grep -q '^\[PASS\]' "$log" && exit $status
