#!/bin/sh
# release.sh: builds the last commit from a meson dist archive, which must hold what a clone of a git
# URL does. It installs that outside the checkout, removes the source, and runs the README's first job.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "file://$top" clone
meson setup -Dtests=disabled dist clone >/dev/null
meson dist -C dist --no-tests --formats gztar >/dev/null
mkdir archive
tar -xf dist/meson-dist/agentrun-*.tar.gz -C archive --strip-components 1
diff -r --exclude .git clone archive

meson setup --prefix "$work/installed" --buildtype plain -Dtests=disabled build archive >/dev/null
meson install -C build >log || { cat log && exit 1; }
rm -rf archive build clone
for file in man/man1/agentrun.1 agentrun/result.schema.json agentrun/array.sbatch agentrun/busybox.sh \
	bash-completion/completions/agentrun.bash; do
	[ -s "installed/share/$file" ] || { echo "$file is not installed" && exit 1; }
done
PATH=/usr/bin:/bin installed/bin/agentrun -n -l python -c 'print(6*7)' >result
grep -q '"status":"ok".*"stdout":"42\\n"' result
echo "release: the archive equals a clone, and it builds, installs and runs"
