#!/bin/bash
# Installs the package with pip, and uses it as a user would. It compiles everything once more.
# Usage: check_pip.sh PYTHON, of an environment with setuptools and cloudpickle that may be changed.
set -euo pipefail
python=$1
top=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

# By way of a source distribution, which shows that the manifest is complete.
cd "$top"
"$python" -c 'import sys, setuptools.build_meta as m; m.build_sdist(sys.argv[1])' "$scratch" >/dev/null
"$python" -m pip install --quiet --force-reinstall --no-deps --no-build-isolation "$scratch"/*.tar.gz
command=$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))')/spillway

cd "$scratch"
printf 'to be or\nnot to be\n' >input
printf 'be\t2\nnot\t1\nor\t1\nto\t2\n' >expected
iconv -t UTF-16 input | "$command" wordcount --encoding UTF-16 - | diff expected -
"$command" submit "$top/apps/examples/python/word_count.py" input counts
sort counts/part-* | diff expected -

extension=$("$python" -c 'import spillway._native as native; print(native.__file__)')
for file in "$command" "$extension"; do
	nm --dynamic "$file" | grep __assert_fail >/dev/null
done
