# shellcheck shell=bash
# What the set-up scripts share. They run from the top of the source tree.

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
	local package missing=() as_root=()

	for package; do
		if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q ' installed$'; then
			missing+=("$package")
		fi
	done
	((${#missing[@]} > 0)) || return 0
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}

# Installs what the build needs, and any other packages that are named.
install_build_packages() {
	install_packages build-essential autoconf automake libtool pkg-config \
		libaio-dev libbrotli-dev libbz2-dev libedit-dev libisal-dev libjansson-dev liblmdb-dev \
		liblz4-dev liblzma-dev libmd-dev libpcre2-dev libsnappy-dev libutf8proc-dev libxxhash-dev \
		libzstd-dev libcurl4-openssl-dev libexpat1-dev tzdata zlib1g-dev "$@"
}

parallel_make() {
	make -j"$(nproc)" --no-print-directory "$@"
}

# run_tests DIRECTORY [MAKE_ARGUMENT...]. Tests wait for the disk, so each processor takes two.
run_tests() {
	make -j"$(($(nproc) * 2))" --no-print-directory -C "$1" check VERBOSE=1 "${@:2}"
}

# build_in DIRECTORY [CONFIGURE_OPTION...]
build_in() {
	local top=$PWD directory=$1

	shift
	[[ -x configure ]] || autoreconf -fi
	mkdir -p "$directory"
	(cd "$directory" && "$top/configure" --quiet "$@")
	parallel_make -C "$directory"
}
