#!/bin/sh
# run.sh BUILD [NAME...]: runs the jobs of jobs.txt with and without agentrun, as an ordinary user of
# a Debian system in BUILD-survey that has no network. Nothing is installed on this machine.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$1 root=$1-survey
shift
if [ "$(id -u)" != 0 ]; then
	echo "the survey needs root, to make and enter its own Debian system" >&2
	exit 2
fi

# shellcheck source=test/vm/image.sh
. "$here/../vm/image.sh"
packages=$(sed -n 's/^== .*: //p' "$here/jobs.txt" | tr ' ' '\n' | sort -u | paste -sd,)
if [ "$(cat "$root/packages" 2>/dev/null)" != "$packages" ]; then
	rm -rf --one-file-system "$root" "$root.new"
	make_system "$root" directory "$run_packages,python3,iproute2,mount,passwd,$packages"
	echo "$packages" >"$root/packages"
fi
tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
install "$build/agentrun" "$root/usr/local/bin/"
cp "$here/jobs.txt" "$here/compare.py" "$root/job/"

# A chroot could make no user namespace.
# shellcheck disable=SC2016 # the inner shell expands these
exec unshare --mount --net --pid --fork --kill-child sh -ec '
	mount --bind "$0" "$0" && cd "$0"
	mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
	pivot_root . mnt && umount -l /mnt && ip link set lo up
	setpriv --reuid 1000 --regid 1000 --clear-groups python3 /job/compare.py "$@"' "$root" "$@"
