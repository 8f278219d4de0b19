#!/bin/sh
# kinds.sh BUILD [KIND...]: runs the conformance suite, test_kinds.c, against each kind of isolation.
# Root runs it as an ordinary user too, but only a part of it in the slow virtual machine.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 cache=$1-guests
shift
[ $# != 0 ] || set -- namespace gvisor vm
# shellcheck source=test/debian.sh
. "$here/debian.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# Debian has no WebAssembly runtime, and conda-forge has wasmer.
runtime=$(command -v wasmtime wasmer | head -n 1) || :
if [ -z "$runtime" ] && command -v micromamba >/dev/null; then
	[ -e "$cache/wasmer" ] || micromamba create -q -y -p "$cache/wasmer" -c conda-forge wasmer >&2
	cp -a "$cache/wasmer" "$work/wasmer"
	runtime=$work/wasmer/bin/wasmer
fi
clang --target=wasm32-wasi -O2 "$here/e2e/wasi.c" -o "$build/test/wasi.wasm"

failed=0
for kind; do
	options="--isolation $kind" wasm=${runtime%/*} filter='kinds/*' users='kinds/*'
	if [ "$kind" = vm ]; then
		unpack_packages "$cache/generic" amd64 linux-image-amd64+
		cp -al "$cache/generic" "$work/kernel" 2>/dev/null || cp -a "$cache/generic" "$work/kernel"
		chmod a+rx "$work/kernel"
		options="$options --kernel $(echo "$work"/kernel/boot/vmlinuz-*)" wasm='' users='kinds/files_*'
		filter=${AGENTRUN_TEST_VM_FILTER:-$filter}
	fi
	echo "== --isolation $kind"
	AGENTRUN_TEST_KIND=$kind AGENTRUN_TEST_OPTIONS=$options AGENTRUN_TEST_WASM=$wasm \
		AGENTRUN_TEST_USERS_FILTER=$users "$here/run.sh" "$build" --filter "$filter" || failed=1
done
exit $failed
