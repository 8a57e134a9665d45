#!/bin/bash
# Fails if the library reaches a file without spill/io.h or spill/fs/. The fault sweeps would not
# see such a call, and it would work on local files only. The arguments are the folders to check.
set -euo pipefail
cd "$(dirname "$0")/.."
(($# > 0)) || set -- spill formats engine

# The local file system itself, and the code that asks the kernel about processes and the machine.
exempt='^(spill/fs/local[a-z_]*\.c|engine/os/[a-z_]+\.[ch]):'

on_files='(f|fre|fd)?open(at)?|creat|mk(o?s|d)temp|tmpfile|(fd)?opendir|readdir|scandir|glob|n?ftw'
on_files+='|[fl]?stat(at|x|v?fs)?|(f|euid)?access(at)?|realpath|(read|sym|un)?link(at)?|remove'
on_files+='|(mk|rm)dir(at)?|rename(at2?)?|[fl]?ch(mod|own)(at)?|[fl]?(get|set|list|remove)xattr'
on_files+='|f?truncate|f(data)?sync|p(read|write)v?|lseek|flock|(posix_)?fallocate|posix_fadvise'
on_files+='|sendfile|copy_file_range|io_submit'

# These are also how the engine talks to its processes, through pipes and sockets.
on_descriptors='(read|write)v?|close|fcntl'
talks_to_processes='^engine/(executor|task)/'

# Prints the calls of these functions. Members, as in ops->open(), and mentions, as in open(2) or
# read(), are no calls.
find_calls() {
	local names=$1 status=0

	shift
	grep -rnE --include='*.[ch]' "(^|[^[:alnum:]_.>])($names)\(([^0-9)]|[0-9][^)]|$)" "$@" ||
		status=$?
	((status <= 1))
}

file_calls=$(find_calls "$on_files" "$@")
descriptor_calls=$(find_calls "$on_descriptors" "$@")
offences=$(
	{
		echo "$file_calls"
		grep -vE "$talks_to_processes" <<<"$descriptor_calls"
	} | grep -vE "$exempt|^$" || true
)

if [[ -n $offences ]]; then
	echo "$offences" >&2
	echo "check-file-access: use spill/io.h and spill/fs/ for these calls" >&2
	exit 1
fi
