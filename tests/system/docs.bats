#!/usr/bin/env bats
# The pages agree with each other, with what is installed, and with the commands.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

pages() {
    (cd "$top" && find README.md CONTRIBUTING.md docs -name '*.md' | sort)
}

# shellcheck disable=SC2016 # they are Markdown's backquotes
prose() {
    sed '/^ *```/,/^ *```/d' "$1"
}

links() {
    prose "$1" | grep -oP '\]\(\K(?![a-z]+:)[^)]+' || true
}

# As GitHub makes them from the headings.
anchors() {
    prose "$1" | sed -nE 's/^#+ //p' | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

# "COMMAND OPTION" for each option of a pmprof command, up to the end of that command or its "--".
shown_options() {
    sed -e :more -e '/\\$/{N;s/\\\n//;bmore' -e '}' "$1" |
        grep -oP '\bpmprof-(once|daemon|diff|report|heap|collector) [^`|#;&]*' |
        awk '{ for (i = 2; i <= NF && $i != "--"; i++) if (match($i, /^--?[a-z][a-z-]*/))
                   print $1, substr($i, 1, RLENGTH) }'
}

@test "every page is installed, and there each link finds its file and its heading" {
    env -u MAKEFLAGS make -s -C "$PMPROF_BUILD" install-nobase_dist_docDATA DESTDIR="$PWD" docdir=/doc
    cd doc
    for page in $(pages); do
        cmp "$top/$page" "$page"
        for link in $(links "$page"); do
            file=$(dirname "$page")/${link%%#*}
            [[ $link != \#* ]] || file=$page
            [[ -f $file ]] || echo "$page: no file for $link"
            [[ $link != *#* ]] || anchors "$file" | grep -qx -- "${link#*#}" || echo "$page: no heading for $link"
        done
    done >../broken
    same "$(<../broken)" ""
    [[ $(links README.md) == *'docs/security.md#'* ]]
}

@test "every option of a command that a page shows is in that command's --help" {
    for page in $(pages); do shown_options "$top/$page"; done | sort -u >shown
    grep -qx 'pmprof-collector --read-token-file' shown
    while read -r name option; do
        [[ -e $name.help ]] || "$name" --help >"$name.help"
        grep -qE -- "^ +(-., )?$option([ =,[]|$)" "$name.help" || echo "$name $option"
    done <shown >unknown
    same "$(<unknown)" ""
}

@test "every source file that the architecture names exists" {
    # shellcheck disable=SC2016 # they are Markdown's backquotes
    grep -oP '`\K\w+/\w+\.[ch](?=`)' "$top/docs/architecture.md" >named
    while read -r file; do
        [[ -f $top/src/$file ]] || same "no src/$file" ""
    done <named
}
