#!/bin/sh
# cross.sh FOLDER: builds for arm64 with strict warnings, and checks that build's filter tables under
# qemu-user. The tables are made by an arm64 build of cmd/embed.c, which runs there too.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
folder=$1 root=$1/sysroot
# shellcheck source=test/debian.sh
. "$here/debian.sh"

unpack_packages "$root" arm64 libseccomp-dev libseccomp2 libcap-ng-dev libcap-ng0 libnl-3-dev \
	libnl-3-200 libcjson-dev libcjson1 libsodium-dev libsodium23 libevent-dev libssl-dev libssl3 \
	libarchive-dev zlib1g-dev
libraries=$root/usr/lib/aarch64-linux-gnu
loader_path=LD_LIBRARY_PATH=$libraries:$root/lib/aarch64-linux-gnu

cat >"$folder/arm64.new" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-E', '$loader_path']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[built-in options]
c_args = ['-isystem', '$root/usr/include', '-isystem', '$root/usr/include/aarch64-linux-gnu']
c_link_args = ['-L$libraries', '-L$root/lib/aarch64-linux-gnu']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
# Meson configures again whenever the file is newer.
cmp -s "$folder/arm64.new" "$folder/arm64.ini" || cp "$folder/arm64.new" "$folder/arm64.ini"

[ -e "$folder/meson/build.ninja" ] ||
	meson setup "$folder/meson" "$here/.." --cross-file "$folder/arm64.ini" -Dtests=disabled \
		-Dman=disabled -Dstrict_warnings=true -Dwerror=true -Ddebug=false -Doptimization=0 >/dev/null
ninja --quiet -C "$folder/meson" agentrun test/filter-check

emulate() { qemu-aarch64 -L /usr/aarch64-linux-gnu -E "$loader_path" "$@"; }
emulate "$folder/meson/test/filter-check"
version=$(emulate "$folder/meson/agentrun" --version)
echo "arm64: $version builds, and its filter tables are right"
