#!/usr/bin/env bats
# The installed completions, in real shells on a terminal.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

commands=(pmprof-once pmprof-daemon pmprof-diff pmprof-report pmprof-heap pmprof-collector)

setup_file() {
    MAKEFLAGS='' make -s -C "$PMPROF_BUILD" install-data-local install-dist_zshcompletionDATA \
        prefix="$BATS_FILE_TMPDIR" >/dev/null
}

# expect LINE WORD...: notes that Tab after the line should offer exactly these words.
expect() {
    echo "$1" >>typed
    printf '%s\n' "${@:2}" | sort -u | paste -s -d ' ' >>expected
}

# holds_in SHELL...: all that was noted is so.
holds_in() {
    need_commands zsh
    [[ -f /usr/share/bash-completion/bash_completion ]] || skip "needs bash-completion"
    local shell
    for shell; do
        timeout 300 zsh -f "$top/tests/system/press-tab.zsh" "$shell" "$BATS_FILE_TMPDIR/share" <typed >got
        diff --label "expected in $shell" --label got -u <(paste -d '|' typed expected) <(paste -d '|' typed got)
    done
    rm typed expected
}

# options_of COMMAND: as "--name" or "--name=PLACEHOLDER".
options_of() {
    "$1" --usage | grep -oE -- '\[--[a-z-]+(=[A-Z=-]+)?' | tr -d '['
}

# choices_in COMMAND...: sets $choices to the list at the end of the command's complaint.
choices_in() {
    run -2 --separate-stderr "$@"
    read -ra choices < <(sed -E '1!d; s/.*(one of|choose|verb:) //; s/,| or / /g' <<<"$stderr")
    ((${#choices[@]} > 1))
}

@test "each command completes exactly its options" {
    for command in "${commands[@]}"; do
        mapfile -t names < <(options_of "$command" | cut -d= -f1)
        ((${#names[@]} > 10))
        expect "$command --" "${names[@]}"
    done
    holds_in bash zsh
}

@test "the choices and verbs are those that the commands take" {
    # A new placeholder belongs here, or in both files of share/completions.
    local others=' A ADDRESS DIR DURATION FILE FUNCTION HZ ID ID-OR-NAME KEY=VALUE N NAME PATH PATTERN PERCENT
        PID PREFIX SIZE SYMBOL TIME URL '
    local -A job=([pmprof-once]='-- true' [pmprof-diff]='A B' [pmprof-report]=A [pmprof-heap]='profile -- true')
    for command in "${commands[@]}"; do
        read -ra operands <<<"${job[$command]-}"
        for option in $(options_of "$command" | grep '='); do
            [[ $others != *[[:space:]]"${option#*=}"[[:space:]]* ]] || continue
            case "$command $option" in
            'pmprof-report --format='*) choices_in "$command" -o x.nothing A && choices+=(heaptrack) ;; # of a trace
            *--format=*) choices_in "$command" -o x.nothing "${operands[@]}" ;;
            'pmprof-once --type='*) choices=(wall cpu lock waiters) ;;
            *--group-by=*) choices=(thread process experiment service host container) ;;
            *) choices_in "$command" "${option%%=*}=?" "${operands[@]}" ;;
            esac
            expect "$command ${option%%=*} " "${choices[@]}"
        done
    done
    choices_in pmprof-heap
    expect "pmprof-heap " "${choices[@]}"
    expect "pmprof-heap --top 3 -p 1 --native l" leaks list
    expect "pmprof-heap list l"
    expect "pmprof-once --engine=n" native
    expect "pmprof-once --rate "
    holds_in bash zsh
}

@test "files, directories, processes and a command after -- are completed" {
    mkdir notes
    touch note.svg
    cp "$(command -v sleep)" napping
    background nap ./napping 1000
    eventually grep -q napping "/proc/$pid/comm"
    expect "pmprof-once -o no" note.svg notes
    expect "pmprof-once --core=note." note.svg
    expect "pmprof-heap stats --root no" notes
    expect "pmprof-once --name napp" napping
    expect "pmprof-once --engine=gdb -- pmprof-diff --normalize st" stable
    holds_in bash zsh
    for shell in bash zsh; do
        zsh -f "$top/tests/system/press-tab.zsh" "$shell" "$BATS_FILE_TMPDIR/share" <<<'pmprof-once -p ' |
            grep -qw "$pid"
    done
}

@test "experiments are completed from a store or a collector, and stay text" {
    background nap sleep 1000
    # shellcheck disable=SC2016 # it must stay text
    odd='x$(touch${IFS}ran)'
    pmprof-once --pid "$pid" --engine native --db collector.db --experiment "x1,x2,$odd" >/dev/null
    pmprof-once --pid "$pid" --engine native --experiment x3 >/dev/null
    touch x.json
    start_collector
    for shell in bash zsh; do
        # zsh quotes what it inserts. bash would not, so it is not offered.
        ids=(x1 x2)
        [[ $shell == bash ]] || ids+=("$odd")
        expect "pmprof-report x" x.json x3
        expect "pmprof-diff --db ~/collector.db x1 x" x.json "${ids[@]}"
        expect "pmprof-diff --server=$url x" x.json "${ids[@]}"
        expect "pmprof-diff x3 x3 x"
        expect "pmprof-report --db none.db x" x.json
        holds_in "$shell"
    done
    [[ ! -e ran && ! -e none.db ]]
}
