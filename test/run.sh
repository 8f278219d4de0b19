#!/bin/sh
# run.sh BUILD [PYTEST_ARGUMENT...]: runs the end-to-end tests on this machine, and with no arguments
# the unit tests too. Root runs the end-to-end ones a second time as an ordinary user.
#
# These variables, each with AGENTRUN_TEST_ in front, choose what runs:
#   BACKENDS    the back ends for test_contract.py; the default is namespace alone
#   KERNEL      the guest's kernel, for the vm and firecracker back ends
#   FIRECRACKER that program; without it, the tests of that back end are skipped
#   OPTIONS     options for every run, such as --cgroup PATH
#   AS_USER     pytest's arguments for the ordinary user, if not the same; "none" skips that run
#   LISTENER    set to run the tests once, under another seccomp listener
#   STRESS      set for the long versions of the stress tests
#   EMULATED    set under QEMU, where the tests marked `slow` are skipped
#   EVERYTHING  set to run those too
#   WASM        a folder that has a WebAssembly runtime
#   MEMORY      what audit.enforced.memory must be, if this script guesses it wrong
# This script sets the rest for the tests:
#   SYSCALLS    what audit.enforced.syscalls must be
#   BIN         the folder that stage.sh filled
#   RESULTS     a file that every JSON result is appended to
#   MCP_SDK     a folder that has the official MCP client in its node_modules
#   CARGO       the caller's cargo, if it has one
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
shift

AGENTRUN_TEST_BIN=$(mktemp -d /tmp/agentrun-tests-XXXXXX)
export AGENTRUN_TEST_BIN AGENTRUN_TEST_OPTIONS="${AGENTRUN_TEST_OPTIONS-}"
trap 'rm -rf "$AGENTRUN_TEST_BIN"' EXIT
"$here/stage.sh" "$build" "$AGENTRUN_TEST_BIN"
export AGENTRUN_TEST_RESULTS="$AGENTRUN_TEST_BIN/results"
install -m 666 /dev/null "$AGENTRUN_TEST_RESULTS"
if [ -d "$build/mcp/node_modules" ]; then
	export AGENTRUN_TEST_MCP_SDK="$AGENTRUN_TEST_BIN/mcp"
	cp -r "$build/mcp" "$AGENTRUN_TEST_MCP_SDK"
	chmod -R a+rX "$AGENTRUN_TEST_MCP_SDK"
fi
[ ! -e "$build/parallel" ] || cp "$build/parallel/usr/bin/parallel" "$AGENTRUN_TEST_BIN"
# rustup's stand-in would look for its toolchains in a test's empty home.
AGENTRUN_TEST_CARGO=$(rustup which cargo 2>/dev/null || command -v cargo || true)
export AGENTRUN_TEST_CARGO
cd /

# What agentrun must use is worked out from the host, by the rules in agentrun-hosts(7).
# Asking agentrun would accept any fallback that it took by mistake.
expected_memory() {
	cgroups=/sys/fs/cgroup version=cgroup1
	[ ! -e $cgroups/cgroup.controllers ] || version=cgroup2
	own_v1=$cgroups/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	uid=$($as id -u)
	manager=/run/user/$uid/systemd/private
	[ "$uid" != 0 ] || manager=/run/systemd/private
	case $version:$AGENTRUN_TEST_OPTIONS in
	*'--cgroup none'*) false ;;
	*--cgroup*) true ;;
	cgroup1:*) $as test -w "$own_v1" ;;
	cgroup2:*)
		grep -qw memory $cgroups/cgroup.controllers &&
			{ [ -S "$manager" ] || { [ ! -e $cgroups/cgroup.type ] &&
				grep -qx 0::/ /proc/self/cgroup && $as test -w $cgroups; }; }
		;;
	esac && echo $version || echo watchdog
}

# A process can be under only one seccomp listener.
expected_syscalls() {
	$as "$AGENTRUN_TEST_BIN/pretend" listener true 2>/dev/null && echo seccomp-notify || echo seccomp
}

end_to_end() {
	memory=${AGENTRUN_TEST_MEMORY:-$(expected_memory)} syscalls=$(expected_syscalls)
	echo "End-to-end tests as uid $($as id -u), with $memory and $syscalls" >&2
	AGENTRUN_TEST_MEMORY=$memory AGENTRUN_TEST_SYSCALLS=$syscalls $as "$AGENTRUN_TEST_BIN/pytest.sh" "$@"
}

failed=0 as='' as_user=${AGENTRUN_TEST_AS_USER-}
if [ -n "${AGENTRUN_TEST_LISTENER-}" ]; then
	as="$AGENTRUN_TEST_BIN/pretend listener" as_user=none
	[ "$(expected_syscalls)" = seccomp ] || { echo "the outer listener is not in place" >&2 && exit 1; }
fi
[ $# != 0 ] || "$here/criterion.sh" "$build/test/unit-tests" || failed=1
end_to_end "$@" || failed=1
if [ "$(id -u)" = 0 ] && [ "$as_user" != none ]; then
	as="setpriv --reuid 65534 --regid 65534 --clear-groups"
	[ -z "$as_user" ] || eval "set -- $as_user"
	end_to_end "$@" || failed=1
fi
/usr/bin/python3 "$here/check_results.py" "$here/../man/result.schema.json" "$AGENTRUN_TEST_RESULTS" ||
	failed=1
exit $failed
