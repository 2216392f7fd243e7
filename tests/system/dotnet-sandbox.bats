#!/usr/bin/env bats
# pmprof-dac against libraries that are not what they should be. No real .NET is needed.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

mapped="void modreq([Lib]IsExternalInit) [App] From::Map()"
as=()

# library FILE [ACT]
library() {
    cc -w -D_GNU_SOURCE -shared -fPIC -o "$1" "$top/tests/targets/fake_dotnet.c" ${2:+"-DACT=$2"} \
        ${version+"-DVERSION=\"$version\""} -DDIRECTORY="\"$PWD/public\"" -DPORT="${port-0}" -DVICTIM="${pid-0}"
}

# start_fake_dotnet [LIBRARY]: a process that looks like .NET, with a perf map.
start_fake_dotnet() {
    make_public "$(target generated.c)" "$PMPROF_BUILD"/pmprof-{once,dac}
    library public/libcoreclr.so
    start "${as[@]}" env LD_PRELOAD="$public/libcoreclr.so ${1-}" public/generated "$mapped"
}

clean_up() {
    rm -f "/tmp/perf-${pid-none}.map"
}

# falls_back PATTERN [COMMAND...]: the perf map names the frame, and the log has the reason once.
falls_back() {
    local command=("${@:2}")
    run -0 --separate-stderr "${command[@]:-pmprof-once}" --pid "$pid" --engine native --format folded
    [[ $output == *";main;From::Map;callback;"* ]]
    # shellcheck disable=SC2053 # it is a pattern
    [[ $stderr == *"only a perf map can name managed frames: "$1 ]] || same "$stderr" "$1"
    same "$(grep -c "only a perf map" <<<"$stderr")" 1
}

@test "a library's constructor can do nothing, whatever pmprof may do" {
    need_root
    as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    start_fake_dotnet
    start_collector
    port=${url##*:}
    echo secret >public/secret
    library public/libmscordaccore.so 'probe()'
    run env LD_PRELOAD="$public/libmscordaccore.so" true </dev/null
    same "$output" "worked: create read stat mkdir connect signal fork trace memory limits environment."
    rm -r public/{created,made}

    falls_back "*.NET 8.0.15?: worked:." pmprof-once
    falls_back "*: worked:." with_only sys_ptrace,dac_read_search pmprof-once
    falls_back "*: worked:." as_nobody public/pmprof-once
    [[ ! -e public/created && ! -e public/made ]]
    is_left_alone "$pid"
}

@test "a library that hangs has no privileges meanwhile, and is given up" {
    need_root
    start_fake_dotnet
    library public/libmscordaccore.so 'hang()'
    pmprof-once --pid "$pid" --engine native --format folded >stacks 2>once.log 3>&- &
    once=$!
    is_confined() {
        helper=$(pgrep -P "$once" pmprof-dac) && grep -q libmscordaccore "/proc/$helper/maps" &&
            [[ $(cd "/proc/$helper/fd" && echo *) == "0 1 2" ]] && cp "/proc/$helper/status" status
    }
    eventually is_confined
    same "$(awk '/^(Uid|Gid|Groups|CapPrm|CapEff|NoNewPrivs|Seccomp):/ { printf "%s ", $2 }' status)" \
        "65534 65534  0000000000000000 0000000000000000 1 2 "
    is_left_alone "$pid"
    wait "$once"
    grep -q "did not answer within 5" once.log
    grep -q From::Map stacks
    [[ ! -e /proc/$helper ]]
}

@test "crashes and nonsense fall back to the perf map" {
    start_fake_dotnet
    while IFS='|' read -r act expected; do
        library public/libmscordaccore.so "$act"
        falls_back "$expected"
    done <<'END'
*(volatile int *)0 = 0|*crashed (Segmentation fault)
0|*ended without an answer
say(77, 0, "")|*makes no sense
say(ANSWER, -1, "{}")|*makes no sense
say(READ, -1, "")|*makes no sense
say(FAILURE, 100000, "")|*makes no sense
answer("{[")|*makes no sense
say(FAILURE, 6, "\033[2J\nx")|*: [?][[]2J[?]x
END
    echo "@(#)Version 8.0.1525.1 @Commit: 0" >public/libmscordaccore.so
    falls_back "*cannot load its libmscordaccore.so*"

    library public/libmscordaccore.so 0
    record 0.3 2>recording.log
    same "$(grep -c "only a perf map" recording.log)" 1
}

@test "an answer about other code is not believed" {
    start_fake_dotnet
    library public/libmscordaccore.so \
        'answer("{}"); answer("{\"method\": \"A.B()\", \"type\": \"A\", \"start\": 1, \"size\": 9}"); hang()'
    stacks --engine native
    [[ $output == *";main;From::Map;callback;"* && -z $stderr ]]
}

@test "a runtime that cannot be read is named" {
    start_fake_dotnet
    falls_back "*runs .NET 8.0.15, whose $public/libmscordaccore.so cannot be used: No such file*"
    version=8.0.1625.1 library public/libmscordaccore.so
    falls_back "*runs .NET 8.0.15, *belongs to another build*"
    library public/libmscordaccore.so
    falls_back "*does not start"
    rm public/pmprof-dac
    [[ -e $(sed -n 's/^prefix = //p' "$PMPROF_BUILD/Makefile")/lib/pmprof/pmprof-dac ]] ||
        falls_back "pmprof-dac is neither in*" public/pmprof-once
    kill "$pid"
    wait "$pid" || clean_up

    library ld-musl-x86_64.so.1
    start_fake_dotnet "$PWD/ld-musl-x86_64.so.1"
    falls_back "*runs .NET 8.0.15 on musl, which is not supported*"
    kill "$pid"
    wait "$pid" || clean_up

    library single.so 'mmap(0, 4096, PROT_READ, MAP_SHARED, memfd_create("doublemapper", 0), 0); return'
    start env LD_PRELOAD="$PWD/single.so" public/generated "$mapped"
    falls_back "*runs .NET as a single file, which is not supported*"
}

@test "a process that is not .NET starts no helper" {
    need_commands strace
    start "$(target generated.c)"
    ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=socketpair,access pmprof-once --pid "$pid" --engine native >stacks
    grep -q callback stacks
    run -1 grep -E 'socketpair|pmprof-dac' calls
}
