#!/bin/bash
# Installs the package with pip into fresh virtual environments, from a built package and from a
# git URL, and uses it as a user would. It compiles everything twice more.
# Usage: check_pip.sh PYTHON, which has setuptools, wheel and cloudpickle. Nothing is downloaded.
set -euo pipefail
python=$1
top=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

check() {
	local environment=$scratch/$1 package=$2
	local command=$environment/bin/spillway

	"$python" -m venv --system-site-packages "$environment"
	"$environment/bin/pip" install --quiet --no-index --no-build-isolation "$package"
	cd "$environment"
	printf 'to be or\nnot to be\n' >input
	printf 'be\t2\nnot\t1\nor\t1\nto\t2\n' >expected
	iconv -t UTF-16 input | "$command" wordcount --encoding UTF-16 - | diff expected -
	"$command" submit "$top/apps/examples/python/word_count.py" input counts
	sort counts/part-* | diff expected -
	SPILLWAY=$command PYTHONPATH=$top/tests/python \
		bin/python -B -m unittest --quiet test_dataframe_scripts.Examples

	for file in "$command" lib/python*/site-packages/spillway/_native*.so; do
		nm --dynamic "$file" | grep __assert_fail >/dev/null
	done
}

# A source distribution shows that the manifest is complete. The URL gives the last commit.
cd "$top"
"$python" -c 'import sys, setuptools.build_meta as m; m.build_sdist(sys.argv[1])' "$scratch" >/dev/null
check built "$scratch"/*.tar.gz
check cloned "git+file://$top"
