#!/bin/sh
# A build step: `man_page.sh CBGEN TEMPLATE` prints the template with each command's help for @COMMANDS@.
set -eu
cbgen=$1 template=$2

overview=$("$cbgen" --help)
sed '/^@COMMANDS@$/,$d' "$template"
for command in $(printf '%s\n' "$overview" | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    help=$("$cbgen" "$command" --help)
    printf '.SS %s\n.nf\n' "$command"
    printf '%s\n' "$help" | sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    printf '.fi\n'
done
sed '1,/^@COMMANDS@$/d' "$template"
