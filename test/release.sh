#!/bin/sh
# release.sh: builds the last commit from a meson dist archive and from a clone of a git URL, installs
# each outside the checkout, removes its source, and runs the README's first job on it.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "file://$top" clone
meson setup --prefix "$work/from-clone" --buildtype plain -Dtests=disabled clone/build clone >/dev/null
meson dist -C clone/build --no-tests --formats gztar >/dev/null
mkdir archive
tar -xf clone/build/meson-dist/agentrun-*.tar.gz -C archive --strip-components 1
meson setup --prefix "$work/from-archive" --buildtype plain -Dtests=disabled archive/build archive >/dev/null

for source in clone archive; do
	meson install -C $source/build >log || { cat log && exit 1; }
	rm -rf $source
	for file in man/man1/agentrun.1 agentrun/result.schema.json agentrun/array.sbatch agentrun/busybox.sh \
		bash-completion/completions/agentrun.bash; do
		[ -s "from-$source/share/$file" ] || { echo "the $source installs no $file" && exit 1; }
	done
	PATH=/usr/bin:/bin "from-$source/bin/agentrun" -n -l python -c 'print(6*7)' >result
	grep -q '"status":"ok".*"stdout":"42\\n"' result
	echo "release: the $source builds, installs and runs"
done
