# shellcheck shell=sh
# Sourced: makes a Debian guest and its kernels as files in $cache. Nothing is installed here.

run_packages=libcjson1,libseccomp2,libcap-ng0,libnl-3-200,libsodium23
guest_packages=systemd,systemd-sysv,libpam-systemd,dbus,dbus-user-session,passwd,login,mount
guest_packages=$guest_packages,$run_packages,procps,perl,git,python3,apparmor,iproute2,openssl,jq,strace
guest_packages=$guest_packages,python3-pytest,python3-pytest-xdist,python3-pytest-timeout
guest_packages=$guest_packages,python3-jsonschema,python3-cryptography,make,ca-certificates
guest_packages=$guest_packages,qemu-system-x86,libarchive13,squashfs-tools
large_runtimes=build-essential,curl,sqlite3,ruby,rustc,golang-go,r-base-core,nodejs,npm,tzdata
large_runtimes=$large_runtimes,default-jdk-headless,python3-venv,python3-pip,python3-requests
large_runtimes=$large_runtimes,python3-jinja2,python3-pandas,python3-matplotlib

# make_system PATH FORMAT PACKAGES: of this machine's release and from its mirrors, so our binaries
# run there.
make_system() {
	[ ! -e "$1" ] || return 0
	echo "making a Debian system in $1" >&2
	private= # mmdebstrap keeps an ordinary user's mounts to itself; this does so for root's.
	[ "$(id -u)" != 0 ] || private="unshare --mount"
	# shellcheck disable=SC2016 # apt and mmdebstrap expand these
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
		'Created-By: Packages' | sort -u |
		$private mmdebstrap --quiet --variant=essential --include="$3" --format="$2" \
			--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
			--customize-hook='chroot "$1" useradd --create-home --uid 1000 user' \
			--customize-hook='mkdir "$1/job"' \
			"$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$1.new" -
	mv "$1.new" "$1"
}

# add_module KERNEL FOLDER NAME: with what it depends on first. One that is not found is built in.
add_module() (
	file=$(find "$1" -name "$(echo "$3" | tr _- '??').ko*")
	[ -n "$file" ] && [ ! -e "$2/$3.ko" ] || exit 0
	xz -dcf "$file" >"$2/$3.ko"
	for needed in $(tr '\0' '\n' <"$2/$3.ko" | sed -n 's/^depends=//p' | tr , ' '); do
		add_module "$1" "$2" "$needed"
	done
	echo "$3" >>"$2/order"
)

# copy_inner_kernel KERNEL FOLDER: what a guest's own guest needs, as FOLDER/boot/kernel and its
# modules. An emulated CPU would take seconds to undo xz for every run.
copy_inner_kernel() (
	mkdir -p "$2/boot"
	cd "$1" || exit
	if grep -q '^CONFIG_KERNEL_XZ=y' boot/config-*; then
		payload=$(LC_ALL=C grep -aboP '\xfd7zXZ\x00' boot/vmlinuz-* | head -n 1 | cut -d: -f1)
		tail -c +$((payload + 1)) boot/vmlinuz-* | xz -d --single-stream >"$2/boot/kernel"
	else
		cp boot/vmlinuz-* "$2/boot/kernel"
	fi
	find lib -type f | grep -E 'modules\.|virtio|vsock|failover|/(9p|fscache|netfs|fuse|squashfs|overlayfs)/' |
		xargs cp --parents -t "$2"
)

# make_initrd KERNEL BUSYBOX FOLDER MODULES: adds the modules to FOLDER, which holds /init and /job,
# and prints it as an archive.
make_initrd() {
	mkdir -p "$3/modules"
	cp "$2" "$3/busybox"
	for module in virtio_pci virtio_blk crc32c_generic ext4 overlay veth $4; do
		add_module "$1" "$3/modules" "$module"
	done
(cd "$3" && find . | "$2" cpio -o -H newc -R 0:0 2>/dev/null)
}
