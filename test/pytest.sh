#!/bin/sh
# pytest.sh [OPTION...]: runs the pytest tests that stage.sh copied beside it.
set -u
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin # not the toolchains of whoever runs the tests
base=$(mktemp -d)
trap 'chmod -R u+rwx "$base"; rm -rf "$base"' EXIT
cd "$(dirname "$0")" || exit
/usr/bin/python3 -B -m pytest -q -rs -n 3 -p no:cacheprovider --basetemp "$base/t" "$@" test_*.py </dev/null
