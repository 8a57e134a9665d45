#!/bin/bash
# Runs the tests on real Slurm and Spark clusters, for `make check-cluster`.
# The arguments name tests, as for unittest. The daemons live in namespaces of their own:
# they can reach nothing but each other, and none outlives the run.
set -euo pipefail
cd "$(dirname "$0")/../tests/cluster"

if [[ ${1-} != --inside ]]; then
	((EUID == 0)) || as_root=(--map-root-user)
	exec unshare "${as_root[@]}" --net --uts --pid --fork --kill-child --mount-proc \
		bash ../../scripts/check-cluster.sh --inside "$@"
fi
shift
export PATH=$PATH:/usr/sbin PYTHONPATH=$PWD/../apps${PYTHONPATH:+:$PYTHONPATH}
hostname localhost
ip link set lo up
# Slurm resolves no name on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# Not by exec: the first process of a namespace has to bury the orphans.
"${PYTHON:-python3}" -B -m unittest --verbose "$@" &
wait $!
