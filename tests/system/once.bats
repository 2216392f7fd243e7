#!/usr/bin/env bats
# One capture, and what is printed of it.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "every engine gives every thread's whole stack, with inlines, files and lines" {
    start "$(target threads.c)" mixed
    line=$(grep -n 'the line that tests look for' "$top/tests/targets/threads.c" | cut -d: -f1)
    for engine in gdb attach native; do
        capture --engine "$engine"
        same "$stderr" ""
        holds ".version == 1 and (.captures[0] | .pid == $pid and .engine == \"$engine\" and .pause_us > 0)"
        holds '.captures[0].threads | length == 5 and all(.complete)'
        holds '[.captures[0].threads[] | select(.name == "spinner") | .state] | . == ["running"] or . == ["queued"]'
        holds '[.captures[0].threads[] | select(.name == "worker")] | length == 3 and all(
            .state == "sleeping" and .experiments == [] and .frames[0].function == "pause" and
            (.frames[1] | .function == "await_job" and .inlined and .line == '"$line"' and
                (.file | endswith("threads.c")) and (.module | endswith("/threads"))) and
            (.frames[2] | .function == "idle_worker" and (.inlined | not)))'
        is_left_alone "$pid"
    done
}

@test "the default is text from gdb: stacks grouped, then the heap and the pause" {
    start "$(target threads.c)" mixed
    run -0 pmprof-once --pid "$pid"
    [[ ${lines[1]} =~ ^3\ threads,\ sleeping:\ worker\ \([0-9]+\),\ worker ]]
    [[ $output == *"1 thread, "@(running|queued)": spinner"*"Memory: "*"Heap:   glibc: "*"Pause: "*"(engine gdb)" ]]
    [ ! -e "$PMPROF_DB" ]
}

@test "folded text is root first, sorted, and can be grouped or kept to running threads" {
    start "$(target threads.c)" mixed
    stacks
    [[ $output == *";idle_worker;await_job;pause 3"* ]]
    same "$output" "$(sort <<<"$output")"
    cpu_stacks --group-by thread
    [[ ${#lines[@]} == 1 && $output == "spinner;"*";busy_worker;crunch"*" 1" ]]
    cpu_stacks --group-by process
    [[ $output == "threads ($pid);"* ]]
}

@test "the ending of the output's name picks the format" {
    start "$(target threads.c)" idle
    for name in a.json a.folded a.SVG a.txt; do
        run -0 pmprof-once --pid "$pid" -o "$name"
        same "$output" ""
    done
    holds '.captures | length == 1' a.json
    grep -q ';pause 3$' a.folded
    xmllint --noout a.SVG
    grep -q '^3 threads' a.txt
    run -1 pmprof-once --pid "$pid" -o missing/a.json
    [[ $output == *"cannot write missing/a.json"* ]]
}

@test "--name finds every process of that name, however long" {
    need_namespaces
    cp "$(target threads.c)" a-name-longer-than-the-kernel-keeps
    start ./a-name-longer-than-the-kernel-keeps idle
    first=$pid
    start ./a-name-longer-than-the-kernel-keeps idle
    run -0 pmprof-once --name a-name-longer-than-the-kernel-keeps --format json
    holds "[.captures[].pid] == [$first, $pid]"
    run -1 pmprof-once --name nobody-has-this
    [[ $output == *"no process is named 'nobody-has-this'"* ]]
}

@test "odd thread names are parsed, and are inert in every format" {
    start "$(target threads.c)" odd-names
    capture
    holds '[.captures[0].threads[].name][1:] == ["a) R 1 (b", "\u001b[31m&<\ufffd\n;x"]'
    holds '.captures[0].threads[1:] | all(.state == "sleeping" and .complete)'
    for format in text json folded svg; do
        pmprof-once --pid "$pid" --group-by thread --format "$format" -o "out.$format"
        run -1 grep -q $'\033' "out.$format"
        iconv -f UTF-8 -t UTF-8 "out.$format" >/dev/null
    done
    xmllint --noout out.svg
    same "$(wc -l <out.folded)" 3
}

@test "experiments from the option, the environment and a file add up, and are stored" {
    PMPROF_EXPERIMENT=env1,env2 OTHER=other start "$(target threads.c)" idle
    printf '\xef\xbb\xbf# now running\r\n\r\n file \r\n' >ids
    capture --experiment option --experiment-file "$PWD/ids" --label team=db
    holds '.captures[0].threads | all(.experiments == ["env1", "env2", "file", "option"])'
    holds '.captures[0].labels | .team == "db" and .service == "threads" and has("host")'
    capture --experiment-env OTHER
    holds '.captures[0].threads | all(.experiments == ["other"])'
    same "$(sql "$PMPROF_DB" 'SELECT experiment, samples FROM v_experiments' | xargs)" \
        "env1|4 env2|4 file|4 option|4 other|4"
}

@test "a bad experiment file is named, and the capture is kept" {
    start "$(target threads.c)" idle
    mkfifo pipe
    iconv -t UTF-16 <<<B >wide
    for pair in "missing:No such file" "pipe:not a regular file" "wide:not UTF-8"; do
        capture --experiment A --experiment-file "$PWD/${pair%%:*}"
        [[ $stderr == *"${pair#*:}"* ]]
        holds '.captures[0].threads | all(.experiments == ["A"])'
    done
}

@test "heap figures equal mallinfo2, with and without symbols" {
    for flags in "" "-static -s"; do
        # shellcheck disable=SC2086 # the flags are words
        start "$(target heap.c $flags)" quiet
        capture
        holds ".captures[0].heap | .allocator == \"glibc\" and .arenas == 4 and .rss_bytes > 0 and
            .anonymous_bytes > 0 and .swap_bytes >= 0 and {system: .system_bytes, mmapped:
            .mmapped_bytes, in_use: .in_use_bytes, free: .free_bytes} == $(grep '^{' target.log)"
    done
}

@test "GDB, through libc's debug symbols, finds the same arena totals" {
    start "$(target heap.c)" quiet
    totals='.captures[0].heap | [.arenas, .system_bytes, .mmapped_bytes]'
    capture
    own=$(jq -c "$totals" <<<"$output")
    capture --heap-reader gdb
    same "$(jq -c "$totals" <<<"$output")" "$own"
    holds '.captures[0].heap | .in_use_bytes == null and .arenas == 4'
}

@test "free lists past the budget give null, and the other figures stay" {
    start "$(target heap.c)" shattered
    capture
    holds ".captures[0].heap | .in_use_bytes == null and .free_bytes == null and
        .system_bytes == $(grep '^{' target.log | jq .system)"
}

@test "a heap that never rests gives null or the truth" {
    start "$(target heap.c)" frantic
    for _ in {1..15}; do
        capture --engine native
        holds '.captures[0].heap | .system_bytes > 4e6 and
            (.in_use_bytes == null or (.in_use_bytes > 5.0e6 and .in_use_bytes < 5.6e6))'
    done
}
