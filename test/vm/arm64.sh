#!/bin/sh
# arm64.sh BUILD: runs the unit tests and a smoke test on Debian's arm64 kernel, in an emulated
# machine. qemu-user would not do, since it cannot load a seccomp filter.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
base=$(realpath -m "$1")
cross=$base-arm64 cache=$base-guests
build=$cross/tests kernel=$cache/arm64 criterion=$cross/criterion
# shellcheck source=test/debian.sh
. "$here/../debian.sh"
# shellcheck source=test/vm/image.sh
. "$here/image.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
packages=base-files,libc-bin,dash,coreutils,util-linux,mount,grep,sed,mawk,jq,$run_packages
packages=$packages,libcriterion3,libssl3,libarchive13
disk=$cache/disk-arm64-$(echo "$packages" | cksum | cut -d' ' -f1).ext2

# Optimized as a release is, which cross.sh has no time for.
build_programs() {
	"$here/../cross.sh" "$cross"
	unpack_packages "$criterion" arm64 libcriterion-dev libcriterion3
	# Debian's file requires the development packages of all that Criterion uses. The paths are
	# relative to the sysroot, which pkg-config puts in front.
	cat >"$criterion/criterion.pc" <<'END'
Name: criterion
Description: its own libraries are only in the guest
Version: 2
Cflags: -I/../criterion/usr/include
Libs: -L/../criterion/usr/lib/aarch64-linux-gnu -lcriterion -Wl,--allow-shlib-undefined
END
	[ -e "$build/build.ninja" ] ||
		meson setup "$build" "$here/../.." --cross-file "$cross/arm64.ini" -Dtests=enabled \
			-Dpkg_config_path="$criterion" -Dman=disabled -Dstrict_warnings=true -Dwerror=true \
			-Ddebug=false >/dev/null
	ninja --quiet -C "$build" agentrun test/unit-tests test/probe test/hog
}

# The packages are only unpacked, because their scripts cannot run here without binfmt_misc.
make_disk() {
	[ ! -e "$disk" ] || return 0
	echo "making a Debian system in $disk" >&2
	# shellcheck disable=SC2016 # apt and mmdebstrap expand these
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
		'Created-By: Packages' | sort -u |
		mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$packages" --format=ext2 \
			--setup-hook='cd "$1" && mkdir -p usr/bin usr/sbin usr/lib && ln -s usr/* .' \
			--setup-hook='mkdir -p "$1/job" "$1/etc/systemd/system"' \
			--extract-hook='ln -s mawk "$1/usr/bin/awk"' \
			"$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$disk.new" -
	mv "$disk.new" "$disk"
}

# As make_initrd, which could not run this busybox.
pack_job() {
	busybox=$(find "$kernel" -name busybox -type f -path '*bin/*')
	mkdir -p "$1/job" "$1/modules"
	cp "$busybox" "$1"
	cp "$here/init.sh" "$1/init"
	: >"$1/job/tests.service" # init.sh expects one.
	cp "$busybox" "$here/arm64_guest.sh" "$here/../criterion.sh" "$build/agentrun" \
		"$build/test/unit-tests" "$build/test/probe" "$build/test/hog" "$1/job"
	for module in virtio_pci virtio_blk crc32c_generic ext4 overlay veth; do
		add_module "$kernel" "$1/modules" "$module"
	done
	chmod -R a+rX "$1"
	(cd "$1" && find . | qemu-aarch64 "$busybox" cpio -o -H newc -R 0:0 2>/dev/null)
}

build_programs
unpack_packages "$kernel" arm64 linux-image-cloud-arm64+ busybox-static
make_disk
pack_job "$work/root" >"$work/initrd"
options='console=ttyAMA0 loglevel=3 panic=-1 cryptomgr.notests mitigations=off'
# A later CPU has pointer authentication, which is slow to emulate.
timeout 1200 qemu-system-aarch64 -accel tcg -M virt -cpu cortex-a72 -smp 2 -m 2048 -nodefaults \
	-no-user-config -display none -nic none -no-reboot -serial "file:$work/log" \
	-drive "file=$disk,format=raw,if=virtio,snapshot=on" \
	-kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initrd" \
	-append "$options next=/job/arm64_guest.sh" </dev/null || :
tr -d '\r' <"$work/log"
grep -q '^guest finished with status 0' "$work/log"
