#!/usr/bin/env bats
# How all commands meet mistakes, and the shape of the source.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "wrong usage exits 2 and names the mistake" {
    while IFS='|' read -r expected arguments; do
        read -ra words <<<"$arguments"
        run -2 --separate-stderr "${words[@]}"
        same "$output" ""
        [[ $stderr == "${words[0]}: "*"$expected"*$'\n'"  See '${words[0]} --help'." ]]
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
unexpected argument '4242'; give a process|pmprof-heap profile 4242
--format does not apply to core|pmprof-heap core --pid 999999999 -o core --format json
'png' is not one of text, json, svg, html|pmprof-diff A B --format png
requires an argument|pmprof-report --top
unexpected argument 'x.db'|pmprof-collector x.db
not both|pmprof-collector --token-file a --read-token-file b
not an address|pmprof-collector --listen nowhere
END
}

@test "a full or closed output fails, and a reader that has left is no error to report" {
    echo 'main;work 3' >one.folded
    for arguments in --help --version one.folded; do
        run -1 bash -c "pmprof-report $arguments >/dev/full"
        same "$output" "pmprof-report: cannot write the result: No space left on device"
    done
    run -1 bash -c 'pmprof-report one.folded >&-'
    same "$output" "pmprof-report: cannot write the result: Bad file descriptor"
    seq -f 'main;function%.0f 1' 20000 >many.folded
    run -0 env --default-signal=PIPE bash -c 'pmprof-report many.folded --format folded | head -1'
    same "$output" "main;function1 1"
}

@test "with the standard descriptors closed, no file takes their place" {
    bash -c 'pmprof-once --db a.db -o a.json -- sh -c "readlink /proc/\$PPID/fd/[012] >held" <&- >&- 2>&-'
    same "$(uniq held)" /dev/null
    holds '.version == 1' a.json
}

@test "--list warns of an option that it ignores" {
    pmprof-once --db a.db -o a.txt -- true
    run -0 --separate-stderr pmprof-report --list --db a.db --focus main
    same "$stderr" "pmprof-report: warning: --focus does not apply to --list"
}

@test "the collector's --token-file gives both rights, and nobody else has either" {
    echo sesame >token
    background collector pmprof-collector --listen 127.0.0.1:0 --token-file token
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
    upload=(curl -sf --data-binary "@$top/tests/fixtures/batch-v1.json" "$url/v1/batches")
    run -22 "${upload[@]}"
    run -1 pmprof-report --list --server "$url"
    "${upload[@]}" -H 'Authorization: Bearer sesame'
    run -0 pmprof-report --list --server "$url" --token-file token --format json
    holds '.experiments | length > 0'
}

@test "a folder of src includes only from the folders before it" {
    # shellcheck disable=SC2016 # they are Markdown's
    read -ra folders < <(sed -n '/^## Folders/,/^## [^F]/s/^| \(`[^|]*\) |.*/\1/p' "$top/docs/architecture.md" |
        tr -d '`,' | xargs)
    allowed="scripts/gdb share share/schema share/web share/clickhouse"
    for folder in "${folders[@]}"; do
        allowed+=" $folder"
        while read -r used; do
            [[ " $allowed " == *" $used "* ]] || same "$folder includes $used" "it does not"
        done < <(sed -n 's|^#include "\(.*\)/.*|\1|p' "$top/src/$folder"/*.[ch] | sort -u)
    done
    same "$(cd "$top/src" && find . -name '*.[ch]' -printf '%h\n' | cut -c 3- | sort -u)" \
        "$(printf '%s\n' "${folders[@]}" | sort)"
}

@test "no two source files depend on each other" {
    cd "$top/src"
    grep -rH '^#include "' --include '*.[ch]' . | sed -E 's|^\./(.*)\.[ch]:#include "(.*)\.h".*|\1 \2|;t;d' |
        tsort >/dev/null
}

@test "only capture, inject and arch call ptrace, only store has SQL, and only cli exits" {
    cd "$top/src"
    same "$(grep -rlE '\bptrace\(' . | cut -d/ -f2 | sort -u | xargs)" "arch capture inject"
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
