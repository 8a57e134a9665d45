#!/bin/bash
# Installs the packages, builds in build/, and runs jobs on a text larger than their memory.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_build_packages dict-gcide
build_in build

mkdir -p build/demo
cd build/demo
set -x
gzip -dc /usr/share/dictd/gcide.dict.dz >dictionary.txt
../spillway sort --memory 32M dictionary.txt -o sorted.txt --stats stats.json
LC_ALL=C sort dictionary.txt | cmp - sorted.txt
cat stats.json
../spillway wordcount --memory 32M --top 5 dictionary.txt
