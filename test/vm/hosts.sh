#!/bin/sh
# hosts.sh BUILD [--quick] [HOST...]: runs the end-to-end tests on hosts that this machine is not.
#   6.1, 6.12  Debian's kernels with cgroup v2, as root and as a user with a delegated subtree
#   systemd    an ordinary user's login
#   arm64      an emulated machine, for the unit tests and a smoke test
#   listener   this machine, under another seccomp listener
#   namespace, gvisor, crun, runc, vm
#              this machine with that kind of isolation, for the tests that kinds.sh lists
#   kinds      those five
#   kvm, firecracker
#              --isolation vm on KVM, or Firecracker, for those tests. The emulated CPU offers AMD's
#              SVM, so this machine needs no KVM. Timings there mean nothing.
#              AGENTRUN_TEST_FIRECRACKER names a static Firecracker program.
#   slurm      a cluster of two nodes on this machine, for the array job alone
# The guests are emulated. To save time, each kernel runs the tests that do not depend on the kind
# of host as one of its two users only. --quick keeps to the few that differ most between hosts.
# AGENTRUN_TEST_SELECT holds pytest arguments that replace the choice for the guests and the listener.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 cache=$1-guests
shift
# These apply thousands of changes, many under strace.
all='--ignore-glob=test_apply*.py --ignore=test_git.py --ignore=test_undo.py'
some='test_contract.py test_exhaustion.py test_faults.py test_filter.py test_hosts.py test_stress.py'
some="$some test_grants.py test_gateway.py test_broker.py test_warm.py"
nested='test_contract.py test_session.py test_session_files.py test_session_guest.py test_shell.py'
nested="$nested test_walls.py"
old=$all other=$some in_vm='' patience=14400
if [ "${1-}" = --quick ]; then
	shift
	one_shot='-k "not batch and not warm"'
	all="test_contract.py test_filter.py test_grants.py $one_shot"
	some="test_contract.py test_hosts.py $one_shot"
	old="test_contract.py test_hosts.py test_workspace.py $one_shot" other='' patience=1200
	in_vm='(streams or files_go or memory_is or a_timeout or nothing_of or a_grant_opens or a_killed)'
	in_vm="$in_vm and not batch and not warm"
	nested="test_contract.py -k \"$in_vm\""
fi
if [ -n "${AGENTRUN_TEST_SELECT-}" ]; then
	all=$AGENTRUN_TEST_SELECT some=$AGENTRUN_TEST_SELECT old=$all other=$all nested=$all
fi
[ $# != 0 ] || set -- listener kinds slurm 6.1 6.12 systemd arm64 kvm firecracker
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
	unpack_packages "$cache/generic" amd64 linux-image-amd64+
	make_system "$disk" ext2 "$packages"
	busybox=$(find "$cache/6.1" -name busybox -type f -path '*bin/*')
}

# boot NAME KERNEL ARGUMENTS ROOTS_TESTS USERS_TESTS [BACKEND]
boot() {
	prepare
	root=$work/$1
	"$here/../stage.sh" "$build" "$root/job"
	cp "$here/guest.sh" "$here/tests.service" "$busybox" "$root/job"
	cp "$here/init.sh" "$root/init"
	printf "ROOTS_TESTS='%s' USERS_TESTS='%s' EVERYTHING='%s' BACKEND='%s'\n" "$4" "$5" \
		"$everything" "${6-}" >"$root/job/settings"
	machine='-smp 2 -m 2048' modules=''
	if [ -n "${6-}" ]; then
		# A nested kernel finds no usable XSAVE here, so AVX would be offered and then fault.
		# With two CPUs, the kernel that runs KVM can crash under QEMU 7.2.
		machine='-smp 1 -m 4096 -cpu max,-avx,-avx2' modules='kvm_amd tun' inner=generic
		if [ "$6" = firecracker ]; then
			inner=6.1
			cp "$AGENTRUN_TEST_FIRECRACKER" "$root/job/firecracker"
		fi
		copy_inner_kernel "$cache/$inner" "$root/job/kernel"
	fi
	chmod -R a+rX "$root"
	make_initrd "$cache/$2" "$busybox" "$root" "$modules" >"$root.cpio"
	# A guest that has begun its tests gets no second try.
	for try in 1 2; do
		# shellcheck disable=SC2086 # several words
		timeout "$patience" qemu-system-x86_64 -accel tcg -M q35 $machine -nodefaults -no-user-config \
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

contract() {
	[ "$1" != vm ] || set -- vm -k "$in_vm"
	"$here/../kinds.sh" "$build" "$@" || failed=1
}

nest() {
	if [ "$1" = firecracker ] && [ -z "${AGENTRUN_TEST_FIRECRACKER-}" ]; then
		echo "== firecracker: skipped, since AGENTRUN_TEST_FIRECRACKER names no Firecracker program"
		return
	fi
	users='test_contract.py test_walls.py -k "(files_go or a_grant_opens or jail) and not batch"'
	boot "nested-$1" generic "kvm.halt_poll_ns=0 next=/job/guest.sh" "-n 0 $nested" \
		"${AGENTRUN_TEST_AS_USER:--n 0 $users}" "$1" || failed=1
}

failed=0
for host; do
	case $host in
	listener)
		echo "$some" | AGENTRUN_TEST_LISTENER=1 xargs "$here/../run.sh" "$build" || failed=1
		;;
	kvm) nest vm ;;
	firecracker) nest firecracker ;;
	namespace | gvisor | crun | runc | vm) contract "$host" ;;
	kinds) for kind in namespace gvisor crun runc vm; do contract $kind; done ;;
	arm64) "$here/arm64.sh" "$build" || failed=1 ;;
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
