#!/usr/bin/env bats
# No option or key changes by accident, and the man pages are in step with --help.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

commands=(pmprof-once pmprof-daemon pmprof-diff pmprof-report pmprof-heap pmprof-collector)
released=$top/tests/system/released

# help_options COMMAND: lines such as "-o --output=FILE".
help_options() {
    "$1" --help | sed -nE '1,/^$/d; s/^  ((-.),|   ) (--[^ ]+).*/\2 \3/p' | sed 's/^ //' | sort
}

# man_options COMMAND: the same, but with "=a|b" where the page lists the values.
man_options() {
    sed -nE 's/^\.It (Fl .*)/\1/p' "$PMPROF_BUILD/man/$1".[18] |
        sed -E 's/Fl /-/g; s/ , / /; s/ Ns Op : Ns Ar (.*)/[:\U\1]/; s/ Ns = Ns Ar (.*)/=\U\1/
            s/ Ar (.*)/=\U\1/; s/ Cm /=/; s/ \| /|/g' | sort
}

# accepts COMMAND --OPTION=VALUE: the value gets past its parser, which the next one's mistake shows.
accepts() {
    local words=("$1" "$2" --output=) mistake="--output: the value is empty"
    case $1 in
    pmprof-daemon) words=("$1" "$2" --db=) mistake="--db: the value is empty" ;;
    pmprof-diff) words+=(A B) ;;
    pmprof-heap) words+=(profile) ;;
    esac
    same "$("${words[@]}" 2>&1 | head -1)" "$1: $mistake"
}

@test "-h is --help, and --version gives the version" {
    for command in "${commands[@]}"; do
        run -0 "$command" --help
        same "$("$command" -h)" "$output"
        run -0 "$command" --version
        same "$output" "$command $(sed -n 's/^PACKAGE_VERSION = //p' "$PMPROF_BUILD/Makefile")"
    done
}

@test "each man page has exactly the options of --help, with their letters and arguments" {
    for command in "${commands[@]}"; do
        man_options "$command" >man.txt
        help_options "$command" >help.txt
        grep -qx -- '-V --version' help.txt
        while IFS='=' read -r option values; do
            for value in ${values//|/ }; do
                accepts "$command" "$option=$value"
            done
            sed -Ei "s/^($option)=.*/\1=VALUES/" man.txt help.txt
        done < <(grep -F '|' man.txt)
        diff man.txt help.txt
    done
}

@test "each man page names the variables that its command reads" {
    for command in "${commands[@]}"; do
        page=$(echo "$PMPROF_BUILD/man/$command".[18])
        for variable in $("$command" --help | grep -o 'PMPROF_[A-Z_]*'); do
            grep -q "Ev $variable\b" "$page"
        done
    done
}

@test "the options are exactly those of the list" {
    for command in "${commands[@]}"; do
        man_options "$command" | sed "s/^/$command /"
    done | sort | diff - <(grep -v '^#' "$released/options.txt" | sort)
}

# The holder is a vector that grows, so it may move between the two commands.
show_holder() {
    pmprof-heap why "$1" --pid "$pid" -o heap-why.json &&
        pmprof-heap show "$(jq -r '.path[0].address' heap-why.json)" --pid "$pid" -o heap-show.json &&
        holds '.root_count > 0 and .reference_count > 1' heap-show.json
}

# Writes NAME.json or NAME.PART.json for the documents of released/keys.txt.
write_documents() {
    local verb route address
    pmprof-once --pid "$pid" --engine native -o once.json
    pmprof-once --pid "$pid" --duration 0.1 --type wall -o recording.json
    for verb in stats types; do
        pmprof-heap "$verb" --pid "$pid" -o "heap-$verb.json"
    done
    pmprof-heap list Session --pid "$pid" -o heap-list.json
    pmprof-heap why Session --pid "$pid" -o heap-why-type.json
    address=$(jq -r '.objects[0].address' heap-list.json)
    eventually show_holder "$address"
    pmprof-heap show "$address" --pid "$pid" -o heap-show.held.json
    pmprof-heap show "$(jq -r '.leaks[0].examples[0].address' heap-leaks.json)" --pid "$pid" -o heap-show.text.json
    pmprof-heap profile --sample-bytes 1 -o heap-profile.json -- "$leaky" 1
    pmprof-heap profile --sample-bytes 1 -o heap.pb.gz -- "$leaky" 1
    pmprof-diff heap-types.json heap-types.json -o diff-types.json

    start_collector
    curl -sf --data-binary "@$top/tests/fixtures/batch-v1.json" "$url/v1/batches" >post-batches.json
    pmprof-report --server "$url" --list -o report-list.json
    pmprof-report --server "$url" --type wall -o report.json
    pmprof-report heap.pb.gz --type heap -o report-heap.json
    pmprof-report --server "$url" --memory -o report-memory.json
    pmprof-diff host=web1 host=web1 --server "$url" --type wall -o diff.json
    for route in v1/experiments v1/labels v1/profile v1/memory healthz; do
        curl -sf "$url/$route" >"get-${route#v1/}.json"
    done
    curl -s "$url/v1/profile?type=nonsense" >get-refused.json
}

keys_of() {
    jq -r --arg name "${1%%.*}" '[paths | map(if type == "number" then "[]" else ".\(.)" end) | add] |
        unique[] | select(endswith("[]") | not) | "\($name) \(.)"' "$1"
}

@test "every key of JSON in the list is there" {
    leaky=$(target ../../share/demo/leaky.cc)
    background leaky "$leaky" 600
    has_leaked() { pmprof-heap leaks --pid "$pid" -o heap-leaks.json && holds '.count > 9' heap-leaks.json; }
    eventually has_leaked
    write_documents
    for document in *.json; do
        holds '.version == 1' "$document"
        keys_of "$document"
    done >keys.txt
    same "$(grep -v '^#' "$released/keys.txt" | grep -vxFf keys.txt)" ""
}

@test "a diff has null for what a file of bare counts does not tell" {
    echo 'main;work 300' >a.folded
    run -0 --separate-stderr pmprof-diff a.folded a.folded --format json
    holds '.a | .samples == 300 and .captures == null and .processes == null'
}
