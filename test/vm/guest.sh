#!/bin/sh
# Runs in the guest, as its PID 1 or as a systemd service, and reports on the second serial port.
# Every setting that it changes is the guest's.
set -u
export PATH=/usr/sbin:/usr/bin
# shellcheck source=/dev/null
. /job/settings
agentrun=/job/agentrun kernel=/job/kernel/boot/kernel cgroups=/sys/fs/cgroup failed=0

# suite NAME OPTIONS TESTS RUNNER...: TESTS are pytest's arguments. The runner takes one shell
# command, and runs it as some user.
suite() {
	[ -n "$3" ] && [ "$3" != none ] || return 0
	echo "== $(uname -r): $1"
	options=$2 tests=$3
	shift 3
	"$@" "cd / && env AGENTRUN_TEST_BIN=/job AGENTRUN_TEST_EMULATED=1 AGENTRUN_TEST_MEMORY=cgroup2 \
		AGENTRUN_TEST_SYSCALLS=seccomp-notify AGENTRUN_TEST_OPTIONS='$options' \
		AGENTRUN_TEST_BACKENDS=$BACKEND AGENTRUN_TEST_KERNEL=$kernel \
		AGENTRUN_TEST_FIRECRACKER=/job/firecracker \
		AGENTRUN_TEST_EVERYTHING=$EVERYTHING /job/pytest.sh --color=no $tests" || failed=1
}

# expect WHAT PATTERN COMMAND...
expect() {
	what=$1 pattern=$2
	shift 2
	output=$("$@" 2>&1)
	if echo "$output" | grep -Eq -- "$pattern"; then
		echo "ok: $what"
	else
		echo "[FAIL] $what: $output"
		failed=1
	fi
}

as_user() {
	setpriv --reuid 1000 --regid 1000 --clear-groups sh -c "$1"
}

as_delegate() {
	sh -c 'echo $$ >"$0/team/shell/cgroup.procs" &&
		exec setpriv --reuid 1000 --regid 1000 --clear-groups sh -c "$1"' $cgroups "$1"
}

check_core_helper() {
	printf '#!/bin/sh\ncat >/dev/null; echo fed >/tmp/helper\n' >/job/helper
	chmod +x /job/helper
	echo '|/job/helper' >/proc/sys/kernel/core_pattern
	crash='ulimit -c 0; kill -SEGV $$'
	fed="; sleep 1; cat /tmp/helper"
	expect "a crash inside feeds no core helper" 'No such file' sh -c "$agentrun -- sh -c '$crash' $fed"
	expect "a crash outside does" '^fed' sh -c "sh -c '$crash' $fed"
	expect "a hard limit of 0 is named" '"core_dumps":null' as_user "ulimit -c 0; $agentrun -- true"
	echo core >/proc/sys/kernel/core_pattern
}

check_refusals() {
	expect "no delegation gives the watchdog" '"memory":"watchdog"' as_user "$agentrun -- true"
	expect "doctor says how to get a cgroup" 'fix: +log in through systemd' as_user "$agentrun doctor"
	expect "--cgroup from outside its subtree" 'only within a subtree that you own' \
		as_user "$agentrun --cgroup $cgroups/team/runs -- true"
	expect "--cgroup with a process in it" 'holds no process itself' \
		as_delegate "$agentrun --cgroup $cgroups/team/shell -- true"

	echo 0 >/proc/sys/kernel/unprivileged_userns_clone
	expect "Debian's switch" 'unprivileged_userns_clone=1' as_user "$agentrun -- true"
	echo 1 >/proc/sys/kernel/unprivileged_userns_clone

	# As Ubuntu's restriction does, this lets the namespace be made and denies its capabilities.
	mount -t securityfs security /sys/kernel/security
	echo 'profile powerless flags=(attach_disconnected) { file, unix, network, signal, }' |
		apparmor_parser --quiet --skip-cache
	expect "an AppArmor profile" '"code":"host".*AppArmor' as_user "aa-exec -p powerless $agentrun -- true"
}

# The suite alone would also pass on emulation.
check_kvm() {
	run="$agentrun --isolation $BACKEND --kernel $kernel --accel kvm"
	[ "$BACKEND" != firecracker ] || run="$run --runtime /job/firecracker"
	expect "a user outside the group kvm is told so" 'usermod -aG kvm' as_user "$run -- true"
	expect "$BACKEND runs on KVM" '"status":"ok".*"kernel":"(qemu-kvm|firecracker)"' sh -c "$run -- true"
	chmod 666 /dev/kvm /dev/net/tun
}

without_systemd() {
	mount -t sysfs sys /sys
	mkdir -m 1777 /dev/pts /dev/shm
	mount -t devpts pts /dev/pts
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	/job/busybox ip link set lo up
	mount -t cgroup2 -o nsdelegate cgroup $cgroups
	echo '+memory +pids +cpu' >$cgroups/cgroup.subtree_control
	mkdir -p $cgroups/team/shell $cgroups/team/runs
	echo '+memory +pids +cpu' >$cgroups/team/cgroup.subtree_control
	chown -R 1000:1000 $cgroups/team

	own=${BACKEND:+--cpus 1} # A nested guest's CPUs are slow to signal each other.
	[ -z "$BACKEND" ] || check_kvm
	suite "cgroup v2, as root" "$own" "$ROOTS_TESTS" sh -c
	suite "cgroup v2, as a user with a delegated subtree" "$own --cgroup $cgroups/team/runs" \
		"$USERS_TESTS" as_delegate
	[ -z "$BACKEND" ] || return 0
	check_core_helper
	check_refusals
}

# Prints the median setup_ms of nine runs with these options.
# shellcheck disable=SC2016 # for the user's shell
median_setup='median() { for i in 1 2 3 4 5 6 7 8 9; do /job/agentrun "$@" -- true; done |
	sed "s/.*setup_ms.:\([0-9.]*\).*/\1/" | sort -n | sed -n 5p; }'

with_systemd() {
	suite "an ordinary user's systemd login" "" "$USERS_TESTS" runuser -l user -c
	expect "root in a service gets a scope too" '"memory":"cgroup2"' $agentrun -- true
	expect "a cleared environment still does" '"cpu":"cgroup2"' \
		runuser -l user -c "env -i $agentrun -- true"
	expect "a batch and its warm sandbox get a scope" '^cgroup2 cgroup2$' runuser -l user -c \
		"yes '{\"argv\":[\"true\"]}' | head -2 | $agentrun batch --warm 1 2>/dev/null | jq -r .audit.enforced.memory | xargs"
	expect "no scope is left" '^0$' runuser -l user -c \
		"$agentrun -- true >/dev/null; sleep 3; find $cgroups -name 'agentrun-*' | wc -l"
	# The manual's way to pay for one scope and not one a run.
	runuser -l user -c "cat >/tmp/own.sh" <<END
$median_setup
own=$cgroups\$(cut -d: -f3 /proc/self/cgroup)
mkdir "\$own/shell" && echo \$\$ >"\$own/shell/cgroup.procs"
$agentrun --strict --cgroup "\$own" -- true >/dev/null &&
	echo "set-up in ms: \$(median) with a scope for each run, \$(median --cgroup "\$own") with --cgroup"
END
	expect "one scope serves many runs" '^set-up' \
		runuser -l user -c 'systemd-run --quiet --user --scope -p Delegate=yes sh /tmp/own.sh'
	echo "$output"
}

[ $$ != 1 ] || { mount -t proc proc /proc && mount -t devtmpfs dev /dev; }
exec >/dev/ttyS1 2>&1 </dev/null
if [ $$ = 1 ]; then without_systemd; else with_systemd; fi
echo "guest finished with status $failed"
sleep 1
[ $$ != 1 ] || /job/busybox reboot -f
