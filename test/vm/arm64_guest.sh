#!/bin/sh
# Runs as PID 1 of arm64.sh's guest, and again there with `tests` for each user.
# Every setting that it changes is the guest's.
set -u
export PATH=/job:/usr/sbin:/usr/bin
server=203.0.113.10 failed=0

# check WHAT COMMAND...
check() {
	what=$1
	shift
	if output=$("$@" 2>&1); then
		echo "ok: $what"
	else
		printf '[FAIL] %s: %s\n' "$what" "$output"
		failed=1
	fi
}

# gives STATUS CONDITION ARGUMENT...: agentrun exits so, and jq finds that true of its result.
gives() {
	expected=$1 condition=$2
	shift 2
	result=$(agentrun "$@")
	status=$?
	printf 'exit %s, %s\n' $status "$result"
	[ $status = "$expected" ] && [ "$(printf %s "$result" | jq "$condition")" = true ]
}

denied() { echo ".denied == [{kind: \"$1\", what: \"$2\", count: 1}]"; }

check_calls() {
	check "a plain run" gives 0 '.status == "ok" and .stdout == "aarch64\n" and .denied == [] and
		.audit.enforced.syscalls == "seccomp-notify"' -- uname -m
	check "a failing run" gives 3 '.status == "failed" and .exit_code == 3' -- sh -c 'exit 3'
	# On x86-64, these numbers are sendfile and fork.
	check "mount is refused, by name" gives 0 ".stdout == \"EPERM\\n\" and $(denied syscall mount)" \
		--ro /job -- /job/probe call_with_junk 40
	check "close is not" gives 0 '.stdout == "EBADF\n" and .denied == []' \
		--ro /job -- /job/probe call_with_junk 57
	check "clone is refused for its flags" \
		gives 0 ".stdout == \"EPERM\\n\" and $(denied syscall clone)" \
		--ro /job -- /job/probe cloned_namespace
	check "outside it is not" test "$(probe cloned_namespace)" = "done"
}

check_network() {
	set -- --ro /job -- /job/busybox wget -q -O - "http://$server/page"
	check "an ungranted connection is recorded" gives 1 "$(denied network $server:80)" "$@"
	check "a granted one is made" gives 0 '.stdout == "served\n" and .denied == []' \
		--allow-net $server:80 "$@"
}

# check_caps MECHANISM
check_caps() {
	check "a timeout" gives 124 '.status == "timeout" and .usage.wall_ms < 30000' -t 1s -- sleep 60
	check "the memory cap, by $1" gives 124 \
		".status == \"memory_limit\" and .audit.enforced.memory == \"$1\"" \
		-m 32M --ro /job -- /job/hog one_block
	check "a higher one is not reached" gives 0 '.stdout == "escaped\n"' \
		-m 512M --ro /job -- /job/hog one_block
}

check_workspace() {
	for mode in copy overlay; do
		echo old >notes
		set -- -w . --workspace-mode $mode
		check "a workspace, by $mode" gives 0 '[.files[].path] == ["notes"]' \
			"$@" -- sed -i s/old/new/ notes
		check "the host's file is as it was" grep -x old notes
		check "--apply" gives 0 '.status == "ok"' "$@" --apply -- sed -i s/old/new/ notes
		check "the host's file is changed" grep -x new notes
	done
}

check_session() {
	check "a session starts" agentrun session start smoke -w . --apply
	check "a command in it" gives 0 '.audit.session != null' -s smoke -- sh -c 'echo kept >/tmp/note'
	check "the next finds its file" gives 0 '.status == "ok"' -s smoke -- cp /tmp/note note
	check "the host gets the copy" grep -x kept note
	check "the session ends" agentrun session end smoke
}

# run_tests MEMORY_MECHANISM
run_tests() {
	echo "== $(uname -rm), as uid $(id -u)"
	mkdir "$HOME/project" && cd "$HOME/project" || exit
	criterion.sh /job/unit-tests || failed=1
	check_calls
	check_network
	check_caps "$1"
	check_workspace
	check_session
	check doctor gives 0 ".ok and .controls.memory.enforced_by == \"$1\"" doctor --json
	exit $failed
}

set_up() {
	mount -t proc proc /proc &&
		mount -t sysfs sys /sys &&
		mount -t devtmpfs dev /dev &&
		mkdir -m 1777 /dev/pts /dev/shm &&
		mount -t devpts pts /dev/pts &&
		mount -t cgroup2 -o nsdelegate cgroup /sys/fs/cgroup &&
		echo '+memory +pids +cpu' >/sys/fs/cgroup/cgroup.subtree_control &&
		ldconfig &&
		install -d -o 1000 -g 1000 /home/user &&
		busybox ip link set lo up &&
		busybox ip address add $server dev lo &&
		echo served >/job/page &&
		busybox httpd -h /job
}

[ "${1-}" != tests ] || run_tests "$2"
[ $$ = 1 ] || { echo "this is for arm64.sh's guest" >&2 && exit 2; }
set_up || failed=1
HOME=/root "$0" tests cgroup2 </dev/null || failed=1
HOME=/home/user setpriv --reuid 1000 --regid 1000 --clear-groups "$0" tests watchdog </dev/null ||
	failed=1
echo "guest finished with status $failed"
sleep 1
busybox reboot -f
