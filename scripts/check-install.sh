#!/bin/bash
# Uses an installation as a user would, for `make installcheck`.
# Usage: check-install.sh BINDIR LIBDIR PKGCONFIGDIR
set -euo pipefail
bindir=$1 libdir=$2
export PKG_CONFIG_PATH=$3${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
example=$(cd "$(dirname "$0")/.." && pwd)/apps/examples/wordcount.c
read -ra compiler <<<"${CC:-cc}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
printf 'to be or\nnot to be\n' >input
printf 'be\t2\nnot\t1\nor\t1\nto\t2\n' >expected

"$bindir/spillway" wordcount input | diff expected -

if [[ -n ${HAVE_PYTHON-} ]]; then
	"$bindir/spillway" submit "${example%/*}/python/word_count.py" input counts
	sort counts/part-* | diff expected -
fi

read -ra flags <<<"$(pkg-config --cflags --libs spillway)"
"${compiler[@]}" "$example" -o shared "${flags[@]}"
LD_LIBRARY_PATH=$libdir ./shared input shared.tsv
diff expected shared.tsv

read -ra flags <<<"$(pkg-config --static --cflags --libs spillway)"
"${compiler[@]}" "$example" -o static "${flags[@]/#-lspillway/-l:libspillway.a}"
./static input static.tsv
diff expected static.tsv

# Each library defines exactly the functions that the headers declare.
cat "$(pkg-config --variable=includedir spillway)"/spillway/*.h |
	sed -nE 's/^SPW_API [^(]*\b(spw_[a-z0-9_]+)[(;].*/\1/p' | sort >declared
defined_symbols() {
	nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' |
		cut -d @ -f 1 | sort
}
defined_symbols --dynamic "$libdir/libspillway.so" | diff declared -
defined_symbols "$libdir/libspillway.a" | diff declared -
