#!/bin/bash
# Runs Python in tests/cluster with these arguments, in namespaces of its own. The Slurm and Spark
# daemons that it starts can reach nothing but each other, and none outlives the run.
set -euo pipefail
cd "$(dirname "$0")/../tests/cluster"

if [[ ${1-} != --inside ]]; then
	((EUID == 0)) || as_root=(--map-root-user)
	exec unshare "${as_root[@]}" --net --uts --pid --fork --kill-child --mount-proc \
		bash ../../scripts/cluster-python.sh --inside "$@"
fi
shift
export PATH=$PATH:/usr/sbin PYTHONPATH=$PWD/../apps:$PWD/../bench${PYTHONPATH:+:$PYTHONPATH}
hostname localhost
ip link set lo up
# Slurm resolves no name on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# Not by exec: the first process of a namespace has to bury the orphans.
"${PYTHON:-python3}" -B "$@" &
wait $!
