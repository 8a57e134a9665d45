#!/bin/bash
# Runs every linter, for `make lint`. The arguments are the compiler's flags.
set -uo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
folders=("$top"/{include,spill,formats,engine,apps,tests})
failed=()

find "${folders[@]}" -name '*.[ch]' -print0 |
	xargs -0 clang-format --dry-run -Werror || failed+=(clang-format)

# Without carets, clang does not count the warnings that it left out of system headers.
find "${folders[@]}" -name '*.c' -print0 |
	xargs -0 -P "$(nproc)" -I {} clang-tidy --quiet {} -- -fno-caret-diagnostics "$@" ||
	failed+=(clang-tidy)

cd "$top" || exit
scripts/check-layers.py || failed+=(check-layers)
scripts/check-file-access.sh || failed+=(check-file-access)
ruff check --no-cache . || failed+=("ruff check")
ruff format --no-cache --check . || failed+=("ruff format")
mypy || failed+=(mypy)
shopt -s nullglob
shellcheck -x scripts/*.sh .ci/* apps/completion/* apps/examples/*.sbatch || failed+=(shellcheck)

if ((${#failed[@]} > 0)); then
	printf 'lint: %s failed\n' "${failed[@]}" >&2
	exit 1
fi
