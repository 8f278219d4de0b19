#!/bin/sh
# stage.sh BUILD FOLDER: copies what the end-to-end tests need to a folder that any user, or a
# virtual machine, can read. That the copy works also shows that the binary needs no other file.
set -eu
build=$1 folder=$2
mkdir -p "$folder/wrapped"
cp "$build/agentrun" "$build/agentrun-shell" "$build/test/probe" "$build/test/hog" \
	"$build/test/pretend" "$build/test/sabotage" "$folder"
cp -r "$(dirname "$0")/workloads" "$(dirname "$0")/pytest.sh" "$(dirname "$0")/e2e/pytest.ini" \
	"$(dirname "$0")/e2e/shuffle.pl" "$(dirname "$0")"/e2e/*.py "$(dirname "$0")"/e2e/*.mjs "$folder"
[ ! -e "$build/test/wasi.wasm" ] || cp "$build/test/wasi.wasm" "$folder"
mkdir "$folder/source"
(cd "$(dirname "$0")/.." && cp -r cmd lib man policies rootfs test meson* "$folder/source")
cat >"$folder/wrapped/agentrun" <<'END'
#!/bin/sh
case ${1-} in
run | shell | batch | mcp | policy | doctor) first=$1 && shift && set -- "$first" $AGENTRUN_TEST_OPTIONS "$@" ;;
session | -s | apply | undo | image | keygen | verify | completion) ;;
*) set -- $AGENTRUN_TEST_OPTIONS "$@" ;;
esac
exec "$AGENTRUN_TEST_BIN/agentrun" "$@"
END
chmod +x "$folder/wrapped/agentrun"
chmod -R a+rX "$folder"
