#!/bin/sh
# criterion.sh PROGRAM [OPTION...]: runs a Criterion program, and prints its failures, its skipped
# tests with their reasons, and the counts.
set -u
program=$1
shift
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin # not the toolchains of whoever runs the tests
log=$(mktemp)
XDG_STATE_HOME=$(mktemp -d) # for the undo records
export XDG_STATE_HOME
trap 'rm -rf "$log" "$XDG_STATE_HOME"' EXIT
"$program" --verbose --color=never --jobs 4 "$@" >"$log" 2>&1 </dev/null
status=$?
grep -v -E '^\[(PASS|SKIP|RUN |====)\]|^\[----\] Criterion|Test is disabled' "$log"
grep -v 'Test is disabled' "$log" | awk -F ': ' '
	/^\[SKIP\]/ { names[$2] = names[$2] " " substr($1, 8) }
	END { for (reason in names) print "[SKIP] " reason ":" names[reason] }'
echo "$(grep -c '^\[PASS\]' "$log") passed, $(grep -c '^\[FAIL\]' "$log") failed," \
	"$(grep '^\[SKIP\]' "$log" | grep -c -v 'Test is disabled') skipped"
grep -q '^\[PASS\]' "$log" && exit $status
