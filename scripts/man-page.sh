#!/bin/bash
# Prints the man page: the template, with each command's --help in place of @COMMANDS@.
# Usage: man-page.sh SPILLWAY TEMPLATE
set -euo pipefail
spillway=$1 template=$2
shared_heading='Options of every job:'

to_roff() {
	sed -E -e 's/\\/\\e/g' -e "s/^[.']/\\\\\\&&/" \
		-e 's/^Usage: spillway ([^ ]+) (.*)/.SS \1 \\fR\2/' \
		-e 's/^ {2,6}((-., )?-[^ ]+( [^ ]+)*) {2,}(.*)/.TP\n.B \1\n\4/' \
		-e 's/^$/.PP/' -e 's/-/\\-/g'
}

sed '/^@COMMANDS@$/,$d' "$template"
echo .SH COMMANDS
for command in $("$spillway" --help | sed -nE 's/^  ([a-z-]+) .*/\1/p'); do
	"$spillway" "$command" --help | sed -e "/^$shared_heading/,\$d" -e '/^ *--help /,$d' | to_roff
done
echo .SH OPTIONS OF EVERY JOB
"$spillway" wordcount --help | sed "1,/^$shared_heading/d" | to_roff
sed '1,/^@COMMANDS@$/d' "$template"
