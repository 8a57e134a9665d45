#!/bin/bash
# Runs a spillway job on a Slurm allocation until it is done, however often Slurm ends it:
#
#     sbatch --nodes=4 --time=1:00:00 requeue.sbatch sort --memory 8G big.txt -o sorted.txt
#
# Slurm itself requeues the job after preemption, or when its first node fails. A minute
# before the time limit, this script does. Each start resumes where the last one stopped.
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --signal=B:USR1@60
#SBATCH --open-mode=append

requeue() {
	kill -TERM "$job"
	# It may have finished just now.
	wait "$job" && exit
	scontrol requeue "$SLURM_JOB_ID"
}

# In the background, because a shell runs no trap while it waits for a command.
spillway "$1" --cluster slurm "${@:2}" &
job=$!
trap requeue USR1
wait "$job"
