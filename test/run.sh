#!/bin/sh
# run.sh BUILD [CRITERION_OPTION...]: runs the tests on this machine. Root runs the end-to-end ones
# a second time as an ordinary user.
#
# The end-to-end tests learn about their host from these, each with AGENTRUN_TEST_ in front:
#   BIN         the folder that stage.sh filled
#   OPTIONS     options for every run, such as --cgroup PATH
#   MEMORY      what audit.enforced.memory must be
#   SYSCALLS    what audit.enforced.syscalls must be
#   EMULATED    set under QEMU, where the tests that start large runtimes are skipped
#   EVERYTHING  set to run those too
#   LISTENER    set to run them once, under another seccomp listener
#   RESULTS     a file that every JSON result is appended to
#   MCP_SDK     a folder that has the official MCP client in its node_modules
#   KIND        the kind of isolation that OPTIONS selects, if it is not the default
#   WASM        a folder that has a WebAssembly runtime
#   USERS_FILTER  which tests root runs as an ordinary user too, if not the same
#   PYTEST      which pytest tests to run, as for -k; with Criterion options and without it, none
#   STRESS      set for the long versions of the stress tests
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1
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

selected=${AGENTRUN_TEST_PYTEST-}
[ $# != 0 ] || selected=${selected:-test}

check_results() {
	/usr/bin/python3 "$here/check_results.py" "$here/../man/result.schema.json" "$AGENTRUN_TEST_RESULTS"
}

# An unknown host has to be asked; vm/hosts.sh states what each known one must use.
enforced() {
	# shellcheck disable=SC2086 # several words each
	PATH=/usr/bin:/bin $as "$AGENTRUN_TEST_BIN/agentrun" doctor ${AGENTRUN_TEST_OPTIONS%%--isolation*} | awk "/^$1 / { print \$3 }"
}

end_to_end() {
	memory=$(enforced memory) syscalls=$(enforced syscalls)
	echo "End-to-end tests as uid $($as id -u), with $memory and $syscalls" >&2
	if [ -z "$as" ] && [ -w /sys/fs/cgroup/memory ] && [ "$memory" != cgroup1 ]; then
		echo "this host offers cgroup v1, but agentrun did not use it" >&2
		return 1
	fi
	cd /
	export AGENTRUN_TEST_MEMORY="$memory" AGENTRUN_TEST_SYSCALLS="$syscalls"
	status=0
	$as "$AGENTRUN_TEST_BIN/criterion.sh" "$AGENTRUN_TEST_BIN/e2e-tests" "$@" || status=1
	[ -z "$selected" ] || $as "$AGENTRUN_TEST_BIN/pytest.sh" -k "$selected" || status=1
	return $status
}

if [ -n "${AGENTRUN_TEST_LISTENER-}" ]; then
	as="$AGENTRUN_TEST_BIN/pretend listener"
	[ "$(enforced syscalls)" = seccomp ]
	end_to_end "$@"
	check_results
	exit
fi

as=
failed=0
[ $# != 0 ] || "$here/criterion.sh" "$build/test/unit-tests" || failed=1
end_to_end "$@" || failed=1
if [ "$(id -u)" = 0 ]; then
	as="setpriv --reuid 65534 --regid 65534 --clear-groups"
	[ -z "${AGENTRUN_TEST_USERS_FILTER-}" ] || set -- --filter "$AGENTRUN_TEST_USERS_FILTER"
	end_to_end "$@" || failed=1
fi
check_results || failed=1
exit $failed
