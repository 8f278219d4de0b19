#!/bin/sh
# kinds.sh BUILD KIND [PYTEST_ARGUMENT...]: runs test_contract.py and the tests of sessions and shells
# with one kind of isolation: namespace, gvisor, crun, runc, vm or firecracker. Root runs it as an
# ordinary user too, but only a part of it in a slow virtual machine.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 cache=$1-guests kind=$2
shift 2
# shellcheck source=test/debian.sh
. "$here/debian.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# Debian has no WebAssembly runtime, and conda-forge has wasmer.
provide_wasm() {
	runtime=$(command -v wasmtime wasmer | head -n 1) || :
	if [ -z "$runtime" ] && command -v micromamba >/dev/null; then
		[ -e "$cache/wasmer" ] || micromamba create -q -y -p "$cache/wasmer" -c conda-forge wasmer >&2
		cp -a "$cache/wasmer" "$work/wasmer"
		runtime=$work/wasmer/bin/wasmer
	fi
	clang --target=wasm32-wasi -O2 "$here/e2e/wasi.c" -o "$build/test/wasi.wasm"
	export AGENTRUN_TEST_WASM="${runtime%/*}"
}

provide_kernel() {
	unpack_packages "$cache/generic" amd64 linux-image-amd64+
	cp -al "$cache/generic" "$work/kernel" 2>/dev/null || cp -a "$cache/generic" "$work/kernel"
	chmod a+rx "$work/kernel"
	AGENTRUN_TEST_KERNEL=$(echo "$work"/kernel/boot/vmlinuz-*)
	export AGENTRUN_TEST_KERNEL
}

if [ "$kind" = vm ] || [ "$kind" = firecracker ]; then
	provide_kernel
	export AGENTRUN_TEST_AS_USER="${AGENTRUN_TEST_AS_USER:-test_contract.py -k files_go_in}"
	set -- -n "$(nproc)" "$@" # Each emulated machine keeps a CPU busy.
else
	provide_wasm
fi
echo "== --isolation $kind"
AGENTRUN_TEST_BACKENDS=$kind "$here/run.sh" "$build" test_contract.py test_session.py \
	test_session_files.py test_session_guest.py test_shell.py test_walls.py "$@"
