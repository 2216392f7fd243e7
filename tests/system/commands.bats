#!/usr/bin/env bats
# What all commands have in common, and the shape of the source.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

commands=(pmprof-once pmprof-daemon pmprof-diff pmprof-report pmprof-heap pmprof-collector)

@test "--help opens with examples, and --version gives the version" {
    for command in "${commands[@]}"; do
        run -0 "$command" --help
        same "${lines[1]}" "Examples:"
        run -0 "$command" --version
        same "$output" "$command 0.1.0"
    done
}

@test "each man page has exactly the options of --help" {
    for command in "${commands[@]}"; do
        from_help=$("$command" --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--[a-z-]+' |
            grep -vE 'help|usage|version' | sort -u)
        from_man=$(grep -sh '^\.It Fl' "$PMPROF_BUILD"/man/"$command".[18] | grep -oE 'Fl -[a-z-]+' |
            sed 's/Fl /-/' | sort -u)
        same "$from_man" "$from_help"
    done
}

@test "wrong usage exits 2 and names the mistake" {
    while IFS='|' read -r expected arguments; do
        read -ra words <<<"$arguments"
        run -2 --separate-stderr "${words[@]}"
        same "$output" ""
        [[ $stderr == *"$expected"* ]]
    done <<'END'
--pid PID|pmprof-once
--pid PID|pmprof-once 4242
not a PID|pmprof-once --pid redis
gdb, attach, native|pmprof-once --pid 999999999 --engine perf
not a duration|pmprof-once --pid 999999999 --duration soon
not a rate|pmprof-once --pid 999999999 --rate 0
names no format|pmprof-once --pid 999999999 -o out.png
not both|pmprof-once --pid 999999999 -- true
KEY=VALUE|pmprof-once --pid 999999999 --label colour
unrecognized option|pmprof-daemon --nonsense
not a URL|pmprof-daemon --pid 999999999 --upload 127.0.0.1:4680
must not hold a user|pmprof-daemon --pid 999999999 --upload http://me:secret@127.0.0.1
not a percentage|pmprof-daemon --pid 999999999 --max-overhead 0
two experiments|pmprof-diff A
not both|pmprof-diff A B --db x.db --server http://127.0.0.1:1
share, stable, capture|pmprof-diff A B --normalize sum
one source|pmprof-report A B
not a time|pmprof-report A --since 01/02/2026
choose one of text, json|pmprof-report --list -o list.svg
give a verb|pmprof-heap
not an address|pmprof-collector --listen nowhere
END
}

@test "a folder of src includes only from the rows above its own" {
    rows=(base "profile proc" dotnet "capture symbols container codec diff" "corefile gdb unwind heap store render"
        "sampler upload" "daemon collector" "dac cli")
    allowed="scripts share"
    for row in "${rows[@]}"; do
        for folder in $row; do
            while read -r used; do
                [[ " $allowed $folder " == *" $used "* ]] || same "$folder includes $used" "it does not"
            done < <(sed -n 's|^#include "\([a-z]*\)/.*|\1|p' "$top/src/$folder"/* | sort -u)
        done
        allowed+=" $row"
    done
    same "$(basename -a "$top"/src/*/ | sort)" "$(tr ' ' '\n' <<<"${rows[*]}" | sort)"
}

@test "only capture calls ptrace, only store has SQL, and only cli exits" {
    cd "$top/src"
    same "$(grep -rlE '\bptrace\(' . | cut -d/ -f2 | sort -u)" capture
    same "$(grep -rlE 'sqlite3_|"(SELECT|INSERT) ' . | cut -d/ -f2 | sort -u)" store
    same "$(grep -rlE '\b(exit|abort)\(' . | grep -v '^./cli/' || true)" ""
}

@test "each program links only what it uses" {
    needs() { readelf -d "$PMPROF_BUILD/$1" | grep NEEDED; }
    [[ $(needs pmprof-once) != *@(curl|microhttpd)* ]]
    [[ $(needs pmprof-daemon) != *microhttpd* ]]
    [[ $(needs pmprof-diff) != *@(libdw|libelf|microhttpd)* ]]
    [[ $(needs pmprof-report) != *@(libdw|libelf|microhttpd)* ]]
    [[ $(needs pmprof-collector) != *@(libdw|libelf)* ]]
}
