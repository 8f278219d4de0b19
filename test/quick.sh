#!/bin/sh
# quick.sh BUILD: the tests that CI runs. Every test runs once, and each other setting repeats only
# the tests whose outcome depends on it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
under_gvisor='not batch and not warm and not forked and not test_session_files and gvisor'
under_crun='who_saw or files_go or no_privilege or landlock or pids_counts or own_that_follows'
under_crun="crun and ($under_crun or files_outlast or runtimes_memory)"
failed=0

# An ordinary user gets the watchdog in place of cgroups, another id map, and no right to override
# a file's permissions.
AGENTRUN_TEST_AS_USER="test_contract.py test_exhaustion.py test_filter.py test_hosts.py \
	test_files.py test_workspace.py test_out.py test_undo.py test_grants.py \
	test_session.py test_session_files.py \
	-k 'not sizes_itself and not a_fault_at_any_step and not killed_at_any_point'" "$here/run.sh" "$1" || failed=1

AGENTRUN_TEST_LISTENER=1 "$here/run.sh" "$1" test_filter.py test_hosts.py || failed=1
AGENTRUN_TEST_AS_USER=none "$here/kinds.sh" "$1" gvisor -k "$under_gvisor" || failed=1
AGENTRUN_TEST_AS_USER=none "$here/kinds.sh" "$1" crun -k "$under_crun" || failed=1
exit $failed
