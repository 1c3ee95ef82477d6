#!/bin/sh
# Prints the man page: muster.1.in, with a section for each command made from the program's own help.
set -eu
program=${1:?usage: $0 PROGRAM VERSION}
version=${2:?usage: $0 PROGRAM VERSION}
template=$(dirname "$0")/muster.1.in

# Help has a summary, then blocks that blank lines divide. Flags and what they do are two or more spaces apart.
help_to_roff() {
    sed 's/\\/\\e/g; s/-/\\-/g' | awk '
        /^$/ { if (block == "Examples:") print ".fi\n.RE"; block = ""; print ".PP"; next }
        /^(Usage|Examples|Flags):$/ { block = $0; if (block == "Examples:") print ".RS\n.nf"; next }
        { sub(/^ +/, "") }
        block == "Usage:" { print ".B " $0; next }
        block == "Flags:" { match($0, /  +/); print ".TP\n.B " substr($0, 1, RSTART - 1); $0 = substr($0, RSTART + RLENGTH) }
        { print "\\&" $0 }'
}

overview=$("$program" --help)
sed "s/@VERSION@/$version/; /@COMMANDS@/,\$d" "$template"
for command in $(echo "$overview" | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    help=$("$program" "$command" --help)
    echo ".SS muster $command"
    printf '%s\n' "$help" | help_to_roff
done
sed '1,/@COMMANDS@/d' "$template"
