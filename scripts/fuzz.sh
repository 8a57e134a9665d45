#!/bin/bash
# Usage: fuzz.sh [RUNS [TARGET...]]
# Builds the fuzzer in $FUZZ_DIR, and gives each target RUNS inputs. See docs/fuzzing.md.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

runs=${1:-1000}
targets=("${@:2}")
build=${FUZZ_DIR:-build/fuzz}
compiler=${FUZZ_CC:-clang-14}

# The code under test guides the fuzzer. The rest is only sanitized, which compiles faster.
parsers=(
	spill/{cursor,file_reader,index,merge,run_writer,splitters}.c
	formats/{columns,json,keys,saved,scan,table,text}/*.c
	formats/parquet/{assembly,codecs,element,file,leaf,overflow,packing,pages}.c
	formats/parquet/{physical,scan,schema,scout,thrift,values}.c
	engine/{checkpoint/counters,graph/stage,plan/cut_list}.c
	engine/query/{base,syntax,vectors,functions,plan,rewrite,bind}/*.c
	apps/graph/edges.c apps/sort_keys/*.c apps/logs/entry.c
)
others=(
	spill/{budget,codec,env,error,file_writer,ids,io,paged,radix,run,scratch,sink,sorter}.c
	spill/{fs,net}/*.c
	formats/{compression,files,typed}/*.c
	engine/checkpoint/mirror.c
	tests/fuzz/*.c
)
libraries=(-laio -lbrotlidec -lbz2 -lisal -ljansson -llz4 -llzma -lm -lmd -lpcre2-8 -lsnappy
	-lutf8proc -lz -lzstd)
sanitizers=('-fsanitize=address,undefined' -fno-sanitize-recover=all)

# compile SOURCE [FLAG...]
compile() {
	local source=$1 object=$build/${1//\//-}.o

	shift
	objects+=("$object")
	if [[ -f $object && -z $(find "$source" "${headers[@]}" -newer "$object") ]]; then
		return
	fi
	if [[ $source == spill/budget.c ]]; then
		set -- -Dmremap=heap_mremap -Dmunmap=heap_munmap -Dmmap=heap_mmap
	fi
	"$compiler" -std=c11 -D_GNU_SOURCE -I. -Iinclude -gline-tables-only "${sanitizers[@]}" \
		-ffunction-sections -fdata-sections -fsanitize-address-globals-dead-stripping \
		"$@" -c "$source" -o "$object"
}

build_fuzzer() {
	local source headers objects=()

	mapfile -t headers < <(find include spill formats engine apps tests/fuzz -name '*.h')
	headers+=(scripts/fuzz.sh)
	mkdir -p "$build"
	for source in "${parsers[@]}"; do
		compile "$source" -O1 -fsanitize=fuzzer-no-link
	done
	for source in "${others[@]}"; do
		compile "$source"
	done
	# Every comparison goes through xxHash, which crawls unless it is optimized.
	compile spill/hash.c -O1 -fno-sanitize=undefined
	compile spill/hash_block.c -O1
	# Dropping what no target calls spares it the rest of the engine.
	"$compiler" "${sanitizers[@]}" -fsanitize=fuzzer -Wl,--gc-sections,-z,start-stop-gc \
		"${objects[@]}" "${libraries[@]}" -o "$build/fuzzer"
}

fuzz() {
	local target=$1 corpus=$scratch/$1 log=$build/$1.log

	mkdir "$corpus"
	[[ ! -d tests/fuzz/seeds/$target ]] || cp "tests/fuzz/seeds/$target"/* "$corpus"
	if ! TMPDIR=$scratch FUZZ_TARGET=$target FUZZ_SEEDS=$corpus "$build/fuzzer" "$corpus" \
		-seed="${FUZZ_SEED:-1}" -runs="$runs" -max_total_time="${FUZZ_SECONDS:-0}" \
		-max_len=2048 -len_control=20 -timeout=60 -reload=0 \
		-artifact_prefix="$build/$target-" 2>"$log"; then
		grep -v '^#[0-9]' "$log" >&2
		return 1
	fi
	awk -v target="$target" '$2 == "DONE" {
		printf "%-13s %9d inputs, %4d edges covered\n", target, substr($1, 2), $4 }' "$log"
}

[[ -v FUZZ_CC ]] || install_build_packages clang-14 libclang-rt-14-dev
build_fuzzer
((${#targets[@]} > 0)) || mapfile -t targets < <(env -u FUZZ_TARGET "$build/fuzzer")

# Runs are synced as they are written, which is quick only in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
for target in "${targets[@]}"; do
	fuzz "$target" || status=1
done
exit "$status"
