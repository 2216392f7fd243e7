#!/usr/bin/env bats
# Stripped builds are named when a profile is read, from debug files that the host never had.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

# split PROGRAM [NAME]: leaves it stripped as ./NAME, and its debug file as kept/NAME.debug.
split() {
    mkdir -p kept debug
    objcopy --only-keep-debug "$1" "kept/${2-app}.debug"
    strip -o "${2-app}" "$1"
    build_id=$(readelf -n "${2-app}" | awk '/Build ID/ { print $3 }')
}

# in_tree FILE DIRECTORY: copies it to its place in a .build-id tree.
in_tree() {
    local id
    id=$(readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }')
    install -D "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

is_asleep() {
    ! grep -q '^State:.[^S]' "/proc/$pid"/task/*/status
}

# save FILE OPTION...: a capture of $pid at rest.
save() {
    eventually is_asleep
    pmprof-once --pid "$pid" --engine native -o "$@"
}

# frames_of SOURCE OPTION...: the stacks, and all that is known of each frame.
frames_of() {
    pmprof-report "$@" --type wall --format folded
    pmprof-report "$@" --type wall --format json | jq -c '.frames | sort[]'
}

# names_as FILE SOURCE OPTION...: the source is named just as the file is.
names_as() {
    run -0 --separate-stderr frames_of "${@:2}"
    same "$(sed '/still reading/d' <<<"$stderr")$output" "$(frames_of "$1")"
}

# stock: the collector's store gets a capture of a stripped ./app, which is $pid.
stock() {
    split "$(target threads.c)"
    start ./app idle
    save bare.json
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --experiment A --db collector.db 2>/dev/null
}

# serve COMMAND...: as start_collector, with that command and the directory ./debug.
serve() {
    local pid
    background collector "$@" --listen 127.0.0.1:0 --db collector.db --debug-dir debug
    collector=$pid
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
}

# served PATTERN: the collector's stacks match the glob.
served() {
    run -0 --separate-stderr pmprof-report --server "$url" --type wall --format folded
    # shellcheck disable=SC2053 # it is a pattern
    [[ $output == $1 ]] || same "$output" "$1"
}

named="*;idle_worker;await_job;*pause *" unnamed="*;app+0x*pause *"

# with_helper: ./own has the commands, and a helper that notes its PID and runs ./before first.
with_helper() {
    mkdir own
    cp "$PMPROF_BUILD"/pmprof-{collector,report} own
    printf '#!/bin/sh\necho $$ >>%s/helpers\n. %s/before\nexec %s "$@"\n' "$PWD" "$PWD" \
        "$PMPROF_BUILD/pmprof-symbolizer" >own/pmprof-symbolizer
    chmod +x own/pmprof-symbolizer
    touch before helpers
}

has_ended() {
    [[ ! -e /proc/$1 ]]
}

@test "two stripped builds run under one daemon, and the collector names the function that changed" {
    need_namespaces
    sed 's/lookup(0.3 \*/lookup(600 */' "$top/tests/targets/requests.c" >slower.c
    cc -O2 -g -pthread -I"$top"/{include,tests/targets} -o slower slower.c -lm
    split "$(target requests.c -lm)" old
    split slower new
    serve pmprof-collector
    start env PMPROF_EXPERIMENT=A ./old lookup=0.02
    old=$pid
    start env PMPROF_EXPERIMENT=B ./new lookup=0.02
    background daemon pmprof-daemon --pid "$old" --pid "$pid" "${brisk[@]}" --burst 0 \
        --upload "$url" --upload-interval 100ms
    eventually has_rows collector.db "SELECT 1 FROM v_samples GROUP BY experiments
        HAVING count(DISTINCT capture) > 40 LIMIT 1 OFFSET 1"
    finish "$pid"
    # Wall time has a sample in each capture, however busy the machine is.
    compare=(pmprof-diff A B --type wall --normalize capture --format json)
    run -0 --separate-stderr "${compare[@]}" --server "$url"
    holds 'all(.functions[]; .name != "lookup")'

    cp kept/* debug
    run -0 --separate-stderr "${compare[@]}" --server "$url"
    holds '[.functions[] | select(.cause and .delta > 0) | .name] == ["lookup"]'
    same "$(curl -fsS "$url/v1/view/diff?a=A&b=B&type=wall&normalize=capture&format=json" | jq -c .functions)" \
        "$(jq -c .functions <<<"$output")"
    same "$("${compare[@]}" --db collector.db --debug-dir debug | jq -c '[.functions[].name] | sort')" \
        "$(jq -c '[.functions[].name] | sort' <<<"$output")"
    curl -fsS "$url/v1/view/profile?select=B&type=wall" | grep -q '"lookup"'
}

@test "any kind of debug file gives the names, lines and inlined calls that a capture would have" {
    program=$(target inlining.cc -DINLINE=always_inline)
    split "$program"
    start ./app
    save bare.json
    in_tree kept/app.debug tree/usr/lib/debug
    save full.json --debug-dir tree/usr/lib/debug
    [[ $(frames_of full.json) == *Clerk::fetch* && $(frames_of bare.json) != *Clerk* ]]
    mkdir -p whole/v1 elfutils packed mixed
    cp "$program" "whole/v1/any name"
    eu-strip -o stripped -f elfutils/symbols "$program"
    objcopy --compress-debug-sections kept/app.debug packed/app
    # Beside the good file: lesser ones of the same build, another build's, and what is no ELF file.
    cp app kept/app.debug "$(target threads.c)" bare.json mixed
    strip --strip-debug -o mixed/symbols "$program"
    head -c 2000 kept/app.debug >mixed/half
    mkfifo mixed/pipe
    ln -s . mixed/loop
    for directory in kept tree whole elfutils packed mixed; do
        names_as full.json bare.json --debug-dir debug --debug-dir "$directory"
    done
    pmprof-report bare.json -o bare.pb.gz
    same "$(pmprof-report bare.pb.gz --debug-dir kept --format folded)" "$(pmprof-report full.json --format folded)"
    names_as full.json full.json --debug-dir kept
    names_as bare.json bare.json --debug-dir debug
    run -0 pmprof-report bare.json --debug-dir kept --focus Clerk::fetch
    [[ $output == *"within "*Clerk::fetch* ]]

    # A host that had the symbol table lacks only lines and inlined calls.
    start mixed/symbols
    save symbols.json
    same "$(pmprof-report symbols.json --debug-dir kept --format folded)" "$(pmprof-report full.json --format folded)"

    run -2 pmprof-report bare.json --debug-dir absent
    [[ $output == *"--debug-dir: cannot open absent: No such file"* ]]
    run -2 pmprof-collector --listen 127.0.0.1:0 --debug-dir bare.json
    [[ $output == *"Not a directory"* ]]
}

@test "split DWARF, in .dwo files or a package of any name" {
    need_commands dwp
    mkdir objects package
    c++ -O2 -g -gdwarf-4 -gsplit-dwarf -c -o objects/app.o -DINLINE=always_inline "$top/tests/targets/inlining.cc"
    c++ -pthread -o whole objects/app.o
    split whole
    start ./app
    save bare.json
    in_tree kept/app.debug tree
    save full.json --debug-dir tree
    [[ $(frames_of full.json) == *Clerk::fetch* ]]
    dwp -o package/v1.dwp objects/app.dwo
    names_as full.json bare.json --debug-dir kept --debug-dir objects
    names_as full.json bare.json --debug-dir kept --debug-dir package
}

@test "a collector notices files that arrive, are completed or go, and dwz's shared one" {
    need_commands dwz
    cp "$(target threads.c)" whole
    cp "$(target threads.c -DOTHER -fno-omit-frame-pointer)" other
    dwz -m common -M /nowhere/common whole other
    stock
    objcopy --only-keep-debug whole kept/app.debug
    with_helper
    serve own/pmprof-collector
    served "$unnamed"
    head -c 3000 kept/app.debug >debug/app
    served "$unnamed"
    cat kept/app.debug >debug/app
    served "*;idle_worker;pause *"
    mv common debug/shared
    served "$named"
    # It remembers.
    runs=$(wc -l <helpers)
    served "$named"
    same "$(wc -l <helpers)" "$runs"
    rm debug/*
    served "$unnamed"
}

@test "stacks of hosts with and without debug files merge, in the sample clusters too" {
    stock
    in_tree kept/app.debug tree
    daemon=(pmprof-daemon --pid "$pid" "${brisk[@]}" --count 5 --experiment A --db collector.db)
    "${daemon[@]}" --debug-dir tree
    "${daemon[@]}"
    pmprof-report --db collector.db --type wall -o apart.json
    pmprof-report --db collector.db --type wall --debug-dir kept -o merged.json
    same "$(jq '.entries | length' apart.json merged.json | xargs)" "4 2"
    same "$(jq .samples merged.json)" "$(jq .samples apart.json)"
    # Each capture has the same shares, so only cells that went astray could give a variance.
    run -0 --separate-stderr pmprof-diff merged.json apart.json --debug-dir kept --normalize share --format json
    holds 'any(.functions[]; .name == "await_job") and all(.functions[]; (.delta | fabs) < 1e-9 and (.significant | not))'
}

@test "a heap profile loses the frames of an allocator that only the debug file shows" {
    split "$(target allocations.c "$(cc -print-file-name=libjemalloc_pic.a)" -lm)"
    in_tree kept/app.debug tree
    start env MALLOC_CONF="prof:true,lg_prof_sample:0,lg_prof_interval:17,prof_prefix:$PWD/heap" ./app idle
    daemon=(pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --heap-profile --dumps "$PWD/heap")
    "${daemon[@]}" --db bare.db
    "${daemon[@]}" --db full.db --debug-dir tree
    run -0 pmprof-report --db bare.db --type heap --format folded --debug-dir kept
    [[ $output == *";load_table;new_row "* ]]
    same "$output" "$(pmprof-report --db full.db --type heap --format folded)"
}

@test "a helper that hangs holds up no upload, and one that crashes is not run again" {
    stock
    in_tree kept/app.debug debug
    with_helper
    echo 'kill -STOP $$' >before
    serve own/pmprof-collector
    victim=$pid
    background reader pmprof-report --server "$url" --type wall --format folded
    eventually test -s helpers
    eventually has_state "$(<helpers)" T
    pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --experiment B --upload "$url"
    run -0 pmprof-report --server "$url" --list --format json
    holds '[.experiments[].id] | sort == ["A", "B"]'
    kill -ABRT "$(<helpers)"
    kill -CONT "$(<helpers)"
    wait "$pid"
    grep -q 'app+0x' reader.log
    grep -q "cannot name the frames of build $build_id: pmprof-symbolizer crashed" collector.log
    served "$unnamed"
    same "$(wc -l <helpers)" 1

    # A changed file is tried at once, and the collector ends without waiting for that.
    : >helpers
    in_tree kept/app.debug debug
    background reader pmprof-report --server "$url" --type wall
    eventually test -s helpers
    finish "$collector"
    has_ended "$(<helpers)"
}

@test "the helper confines itself, also where it may not change its user or capabilities" {
    need_commands strace
    stock
    ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=prctl,seccomp,recvmsg,openat \
        pmprof-report bare.json --debug-dir kept >report
    grep -q await_job report
    # After its filter, no helper opens a file, and before it, none has received one.
    awk '/SECCOMP_(SET_)?MODE_FILTER, .*len=/ { confined[$1] = 1 }
        /SCM_RIGHTS/ { files++; bad += !confined[$1] }
        confined[$1] && /SIGSYS.*openat/ { trapped[$1]++ }
        confined[$1] && /openat\(/ { trapped[$1]-- }
        END { for (pid in trapped) bad += trapped[pid] != 0; exit bad || !files }' calls

    need_root
    make_public "$PMPROF_BUILD"/pmprof-{report,symbolizer} bare.json kept/app.debug "$(target deny.c)"
    chmod a+r public/*
    run -0 as_nobody public/deny capset,setresuid,setgroups,seccomp public/pmprof-report public/bare.json --debug-dir public
    [[ $output == *await_job* ]]
    run -0 as_nobody public/deny prctl,seccomp public/pmprof-report public/bare.json --debug-dir public
    [[ $output == *"cannot enter its sandbox"* && $output != *await_job* ]]
}

@test "debuginfod serves the commands, and a collector answers while it is silent" {
    need_commands python3
    stock
    install -D kept/app.debug "www/buildid/$build_id/debuginfo"
    background web python3 -u -m http.server --bind 127.0.0.1 --directory www 0
    web=$pid
    eventually grep -q Serving web.log
    DEBUGINFOD_URLS=$(grep -om 1 'http://[0-9.:]*' web.log)
    export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=cache DEBUGINFOD_TIMEOUT=60
    run -0 --separate-stderr pmprof-report bare.json --format folded
    [[ $output == *await_job* && -d cache/$build_id ]]

    rm -r cache
    kill -STOP "$web"
    serve pmprof-collector
    unset DEBUGINFOD_URLS
    served "$unnamed"
    kill -CONT "$web"
    eventually served "$named"
}
