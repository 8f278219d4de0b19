#!/bin/sh
# pytest.sh [ARGUMENT...]: runs the end-to-end tests that stage.sh copied beside it. The arguments
# are pytest's, so file names, -k and -m select tests.
set -u
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin # not the toolchains of whoever runs the tests
base=$(mktemp -d)
trap 'chmod -R u+rwx "$base"; rm -rf "$base"' EXIT
chmod 755 "$base"
cd "$(dirname "$0")" || exit
[ -z "${AGENTRUN_TEST_STRESS-}" ] || set -- --timeout 3600 "$@"
[ -z "${AGENTRUN_TEST_EMULATED-}" ] || set -- --timeout 900 -n 2 "$@"
# nohup and a shell's & ignore some signals, and every process would inherit that.
env --default-signal /usr/bin/python3 -B -m pytest -n 4 -p no:cacheprovider --basetemp "$base/t" \
	"$@" </dev/null
