#!/bin/bash
# Installs the packages, builds in build/, and runs the tests. Arguments go to configure.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_build_packages bzip2 dict-gcide libcmocka-dev lz4 openssl xz-utils zstd \
	python3 python3-cloudpickle python3-dev python3-networkx python3-scipy
# Another python3 may come first on the PATH, and would not see those packages.
export PYTHON=${PYTHON:-/usr/bin/python3}
build_in build "$@"
command -v minio >/dev/null ||
	echo "The tests of S3 will be skipped: they need the program minio on the PATH."
run_tests build
