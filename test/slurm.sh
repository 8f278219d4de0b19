#!/bin/sh
# slurm.sh BUILD: runs man/array.sbatch on a real Slurm of two nodes, kills one task and has it
# requeued, and checks the results and the nodes' logs. The daemons are unpacked, not installed, and
# live as an ordinary user in namespaces that end with this script.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

if [ "$1" != inside ]; then
	if [ "$(id -u)" != 0 ]; then
		echo "[SKIP] only root can give Slurm a private network: slurm" && exit
	fi
	# shellcheck source=test/debian.sh
	. "$here/debian.sh"
	unpack_packages "$1-guests/slurm" "$(dpkg --print-architecture)" slurmctld slurmd slurm-client \
		slurm-wlm-basic-plugins munge libmunge2 libhwloc15 libnuma1
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cp -r "$1-guests/slurm" "$work/unpacked"
	cp "$1/agentrun" "$0" "$here/../man/array.sbatch" "$work"
	chmod 755 "$work" && chown -R 65534:65534 "$work" && cd "$work"
	PATH=$PATH:/usr/sbin timeout -k 5 300 unshare --net --uts --pid --fork --kill-child --mount-proc sh -ec '
		ip link set lo up; ip address add 127.0.0.2/8 dev lo; hostname localhost
		exec setpriv --reuid 65534 --regid 65534 --clear-groups env -i sh slurm.sh inside' </dev/null
	exit
fi

fail() {
	echo "[FAIL] slurm: $1"
	tail -n 15 ./*.txt slurm-*.out
	exit 1
}

# await WHAT CONDITION
await() {
	for _ in $(seq 600); do
		! eval "$2" >/dev/null 2>&1 || return 0
		sleep .1
	done
	fail "waited in vain for $1"
}

libraries=$(echo "$here"/unpacked/usr/lib/*-linux-gnu)
export PATH="$here:$here/unpacked/usr/bin:$here/unpacked/usr/sbin:/usr/bin" HOME="$here" \
	LD_LIBRARY_PATH="$libraries:$libraries/slurm-wlm" SLURM_CONF="$here/slurm.conf"
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=nobody
SlurmdUser=nobody
AuthInfo=socket=$here/munge.sock,cred_expire=5
PluginDir=$libraries/slurm-wlm
StateSaveLocation=$here/state
SlurmdSpoolDir=$here/spool-%n
SlurmctldPidFile=$here/controller.pid
SlurmdPidFile=$here/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=2
NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=2
PartitionName=all Nodes=a,b Default=YES State=UP
END
mkdir state spool-a spool-b
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged -F --socket="$here/munge.sock" --key-file="$here/munge.key" --pid-file="$here/munge.pid" \
	--seed-file="$here/munge.seed" 2>munged.txt &
await munged 'test -S munge.sock'
slurmctld-wlm -D -c >controller.txt 2>&1 &
await slurmctld 'scontrol ping'
for node in a b; do
	slurmd-wlm -D -N $node -d "$here/unpacked/usr/sbin/slurmstepd-wlm" >$node.txt 2>&1 &
done
await "the nodes" 'sinfo -ho "%D %t" | grep -x "2 idle"'

# Line 42 is the eleventh of task 1, and does not end until the gate is open.
mkdir gate
seq 200 | awk '{ wait = $1 == 42 ? "until ls /mnt/gate | grep -q open; do sleep .1; done; " : ""
	printf "{\"language\":\"sh\",\"code\":\"%secho %d\"}\n", wait, $1 }' >requests.jsonl
job=$(sbatch --parsable --array=0-3 array.sbatch requests.jsonl out -t 5m --ro gate:/mnt/gate)
await "task 1 to stall" 'grep -h "\"request_id\":\"42\"" out/audit-*.log && sed -n 10p out/results-1.jsonl | grep .'
scancel --signal=KILL --batch "${job}_1"
await "task 1 to die" "! squeue -hj ${job}_1 | grep ."
printf '{"schema":1,"id":"cut sh' >>out/results-1.jsonl
touch gate/open
scontrol requeue "${job}_1"
await "the array to end" '! squeue -h | grep .'

scontrol show job "${job}_1" | grep -q 'Restarts=1' || fail "task 1 was not requeued"
grep -q '40 ok; 10 had been answered before' "slurm-${job}_1.out" || fail "task 1 did not resume"
answers=$(jq -r 'select(.status == "ok" and .stdout == .audit.request_id + "\n") | .audit.request_id' \
	out/results-*.jsonl | sort -n)
[ "$answers $(cat out/results-*.jsonl | wc -l)" = "$(seq 200) 200" ] || fail "a result is lost or doubled"
for node in a b; do
	agentrun verify --allow-crashes out/audit-$node.log >/dev/null || fail "the log of $node is not whole"
done
echo "slurm: 200 requests on two nodes, with one task killed and requeued; none lost or doubled"
