#!/bin/sh
# hosts.sh BUILD [--quick] [HOST...]: runs the end-to-end tests on hosts that this machine is not.
#   6.1, 6.12  Debian's kernels with cgroup v2, as root and as a user with a delegated subtree
#   systemd    an ordinary user's login
#   listener   this machine, under another seccomp listener
#   kinds      this machine, with each kind of isolation, for the conformance suite alone
#   slurm      a cluster of two nodes on this machine, for the array job alone
# The guests are emulated. To save time, each kernel runs the suites that do not depend on the kind
# of host as one of its two users only; AGENTRUN_TEST_FILTER='*' runs them on every host.
# --quick keeps to the few that differ most between hosts, for CI.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 cache=$1-guests
shift
all=${AGENTRUN_TEST_FILTER:-*}
some=${AGENTRUN_TEST_FILTER:-@(caps|exhaustion|faults|filter|hosts|isolation|network|stress)/*}
old=$all other=$some patience=3600
if [ "${1-}" = --quick ]; then
	shift
	patience=600
	some='@(caps|hosts)/*' all='@(caps|filter|isolation|network)/!(the_secret*|a_call_as*)'
	old='@(caps|hosts|isolation|workspace)/!(commits*|random*)' other=''
	export AGENTRUN_TEST_VM_FILTER='kinds/@(streams|files|memory_is|a_timeout|nothing|a_grant|a_killed)*'
fi
[ $# != 0 ] || set -- listener kinds slurm 6.1 6.12 systemd
everything=${AGENTRUN_TEST_EVERYTHING-}
# shellcheck source=test/debian.sh
. "$here/../debian.sh"
# shellcheck source=test/vm/image.sh
. "$here/image.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
packages=$guest_packages${everything:+,$large_runtimes}
disk=$cache/disk-$(echo "$packages" | cksum | cut -d' ' -f1).ext2

prepare() {
	mkdir -p "$cache"
	unpack_packages "$cache/6.1" amd64 linux-image-cloud-amd64+ busybox-static
	unpack_packages "$cache/6.12" amd64 linux-image-6.12-cloud-amd64+
	make_disk "$disk" "$packages"
	busybox=$(find "$cache/6.1" -name busybox -type f -path '*bin/*')
}

# boot NAME KERNEL ARGUMENTS ROOTS_FILTER USERS_FILTER
boot() {
	prepare
	root=$work/$1
	"$here/../stage.sh" "$build" "$root/job"
	cp "$here/guest.sh" "$here/tests.service" "$busybox" "$root/job"
	cp "$here/init.sh" "$root/init"
	printf "ROOTS_FILTER='%s' USERS_FILTER='%s' EVERYTHING='%s'\n" "$4" "$5" "$everything" \
		>"$root/job/settings"
	chmod -R a+rX "$root"
	make_initrd "$cache/$2" "$busybox" "$root" >"$root.cpio"
	# A guest that has begun its tests gets no second try.
	for try in 1 2; do
		timeout "$patience" qemu-system-x86_64 -accel tcg -M q35 -smp 2 -m 2048 -nodefaults -no-user-config \
			-display none -nic none -no-reboot -serial "file:$root.console" -serial "file:$root.log" \
			-drive "file=$disk,format=raw,if=virtio,snapshot=on" \
			-kernel "$cache/$2"/boot/vmlinuz-* -initrd "$root.cpio" \
			-append "console=ttyS0 quiet panic=-1 cryptomgr.notests mitigations=off $3" </dev/null || :
		[ ! -s "$root.log" ] || break
		echo "the guest ended before any test, on try $try:"
		tail -n 20 "$root.console"
	done
	tr -d '\r' <"$root.log"
	grep -q '^guest finished with status 0' "$root.log" || { tail -n 20 "$root.console" && false; }
}

failed=0
for host; do
	case $host in
	listener)
		AGENTRUN_TEST_LISTENER=1 "$here/../run.sh" "$build" --filter "$some" || failed=1
		;;
	kinds) "$here/../kinds.sh" "$build" || failed=1 ;;
	slurm) "$here/../slurm.sh" "$build" || failed=1 ;;
	6.1) boot 6.1 6.1 next=/job/guest.sh "$other" "$old" || failed=1 ;;
	6.12) boot 6.12 6.12 next=/job/guest.sh "$all" "$other" || failed=1 ;;
	systemd)
		boot systemd 6.1 "next=/lib/systemd/systemd systemd.unit=tests.service" "" "$some" || failed=1
		;;
	*) echo "unknown host: $host" >&2 && exit 2 ;;
	esac
done
exit $failed
