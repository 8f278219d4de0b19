#!/bin/bash
# run.sh BUILD [SECONDS [TARGET...]]: runs the fuzz targets for that long each, keeping what they
# find in BUILD; or with no time, for a fixed number of inputs from a fixed seed.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 seconds=${2-}
targets=("${@:3}")
[ ${#targets[@]} != 0 ] || mapfile -t targets < <(basename -s .seeds "$here"/*.seeds)
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1

for target in "${targets[@]}"; do
	corpus=$build/corpus/$target log=$build/$target.log limit=-max_total_time=$seconds seed=0
	if [ -z "$seconds" ]; then
		corpus=$build/short/$target limit=-runs=10000 seed=1
		rm -rf "$corpus"
	fi
	mkdir -p "$corpus"
	count=0
	while IFS= read -r line; do
		count=$((count + 1))
		printf %b "$line" >"$corpus/seed-$count"
	done <"$here/$target.seeds"
	"$build/test/fuzz-$target" "$limit" -seed=$seed -timeout=20 -artifact_prefix="$build/$target-" \
		"$corpus" >"$log" 2>&1 || { tail -n 40 "$log" && exit 1; }
	echo "fuzz $target: $(tail -n 1 "$log")"
done
