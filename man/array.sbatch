#!/bin/sh
# Answers a file of requests as a Slurm array job; agentrun-batch(7) explains it.
#
#     sbatch --array=0-15 --cpus-per-task=8 array.sbatch REQUESTS FOLDER [OPTION...]
#
#SBATCH --job-name=agentrun
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
requests=${1:?name the file of requests} folder=${2:?name a folder for the results}
task=${SLURM_ARRAY_TASK_ID:?submit it with --array=0-N}
shift 2
mkdir -p "$folder"

# The first submission fixes the number of shards, so that a later one can name only some tasks.
if [ ! -e "$folder/shards" ]; then
	if [ "$SLURM_ARRAY_TASK_COUNT" != $((SLURM_ARRAY_TASK_MAX + 1)) ]; then
		echo "the first submission must have every task from 0, as in --array=0-15" >&2
		exit 125
	fi
	echo "$SLURM_ARRAY_TASK_COUNT" >"$folder/shards.$task"
	mv "$folder/shards.$task" "$folder/shards"
fi
shards=$(cat "$folder/shards")
results=$folder/results-$task.jsonl

# A systemd scope would take the runs out of the job's cgroup. A later --cgroup overrides this one.
# shellcheck disable=SC2094 # --resume is made for a file that is appended to
exec agentrun batch --cgroup none --jobs "${SLURM_CPUS_PER_TASK:-1}" --shard "$task/$shards" \
	--resume "$results" --audit-log "$folder/audit-$SLURMD_NODENAME.log" "$@" \
	<"$requests" >>"$results"
