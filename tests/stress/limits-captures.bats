#!/usr/bin/env bats
# The limits of captures, experiments and labels, from both sides.
# shellcheck source=tests/stress/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"

diver='.captures[0].threads[1]'

@test "threads in a process" {
    ((PMPROF_PID_MAX > 100000)) || skip "needs kernel.pid_max above 100000"
    extreme stacks 65535
    for engine in native gdb; do
        within 1024 30 0 pmprof-once --pid "$pid" --engine "$engine" --format folded
        same "$(awk '!/incomplete/ { sum += $NF } END { print sum }' out)" 65536
    done
    extreme stacks 65536
    refuses 1 "limit of 65536 threads" pmprof-once --pid "$pid"
    refuses 1 "limit of 65536 threads" pmprof-heap types --pid "$pid"
    refuses 1 "limit of 65536 threads" pmprof-heap core --pid "$pid" -o core
    is_left_alone "$pid"
}

@test "frames and bytes of one stack, and what GDB unwinds" {
    while read -r engine frames frame_bytes expected; do
        extreme stacks 1 "$frames"
        within 512 10 0 pmprof-once --pid "$pid" --engine "$engine" --max-pause 60 --format json
        holds "$diver | (.frames | length) as \$depth | $expected" out
    done <<'END'
native 16000 1 .complete and $depth > 16000
gdb 16000 1 .complete and $depth > 16000
native 400000 1 (.complete | not) and $depth == 16384
native 15 1048576 .complete
native 200 1048576 (.complete | not) and $depth < 20
attach 1900 1 .complete and $depth > 1900
attach 100000 1 (.complete | not) and $depth == 2000
END
}

@test "the search for a sleeper's frame pointer" {
    for case in 1000000:true 1100000:false; do
        extreme sprawl "${case%:*}"
        within 128 1 0 pmprof-once --pid "$pid" --engine native --format json
        holds ".captures[0].threads[0] | .complete == ${case#*:} and any(.frames[]; .function == \"sprawl\")" out
    done
}

@test "all stacks of a capture" {
    frame_bytes=1048576 extreme stacks 200 10
    within 1280 10 0 pmprof-once --pid "$pid" --engine native --format json
    holds '.captures[0].threads | length == 201 and all(.complete)' out
}

@test "the length of a name" {
    start "$(target threads.c "-Didle_worker=$(letters 100000)")" idle
    within 256 5 0 pmprof-once --pid "$pid" --format json
    holds '[.captures[0].threads[].frames[].function | length] | max == 8192' out
}

@test "rates and intervals" {
    extreme stacks 1
    within 128 5 0 pmprof-once --pid "$pid" --rate 10000 --duration 1 --type wall
    refuses 2 "0.001 to 10000" pmprof-once --pid "$pid" --rate 10001
    refuses 2 "0.001 to 10000" pmprof-once --pid "$pid" --rate 0.0009
    within 128 5 0 pmprof-daemon --pid "$pid" --interval 1ms --count 2 --engine native --max-overhead 100
    refuses 2 1ms pmprof-daemon --pid "$pid" --interval 0.0009
}

@test "a perf map" {
    need_namespaces
    start "$(target generated.c)" wanted
    map=/tmp/perf-$pid.map
    clean_up() { rm -f "$map"; }
    awk 'BEGIN { for (i = 1; i <= 5000000; i++) printf "%x 40 %090d\n", i * 64, i }' >>"$map"
    within 1536 20 0 pmprof-once --pid "$pid" --engine native
    grep -q wanted out
    truncate -s 513M "$map"
    refuses 0 "limit of 512 MiB" pmprof-once --pid "$pid" --engine native
}

@test ".gnu_debugdata, unpacked" {
    objcopy --only-keep-debug --strip-debug "$(target threads.c)" names
    for size in 255M:named 257M:unnamed; do
        truncate -s "${size%:*}" names
        xz -0 -T1 <names >names.xz
        strip -o "app-$size" "$(target threads.c)"
        objcopy --add-section .gnu_debugdata=names.xz "app-$size"
        start "./app-$size" idle
        within 768 5 0 pmprof-once --pid "$pid" --engine native
        same "$(grep -q idle_worker out && echo named || echo unnamed)" "${size#*:}"
    done
}

@test "a binary that has to be read from memory" {
    need_root
    # Without these, /proc/PID/map_files does not open.
    lesser=(setpriv --bounding-set "-sys_admin,-checkpoint_restore")
    for size in 500:named 520:unnamed; do
        echo "const char ballast[${size%:*} << 20] = {1};" >ballast.c
        cc -O2 -shared -fPIC -DWAIT=plugin_wait -o libplugin.so "$top/tests/targets/plugin.c" ballast.c
        cc -O2 -o app "$top/tests/targets/plugin.c" -L. -lplugin
        LD_LIBRARY_PATH=$PWD start "${lesser[@]}" ./app
        rm libplugin.so
        within 768 5 0 "${lesser[@]}" pmprof-once --pid "$pid" --engine native
        same "$(grep -q plugin_wait out && echo named || echo unnamed)" "${size#*:}"
    done
}

@test "experiments of a sample" {
    extreme stacks 1
    once=(pmprof-once --pid "$pid" --engine native --format json)
    within 128 1 0 "${once[@]}" --experiment "$(seq -f %0200g -s, 32)"
    holds "$diver.experiments | length == 32" out
    refuses 2 "at most 32 experiments" "${once[@]}" --experiment "$(seq -s, 33)"
    refuses 2 "longer than 200 bytes" "${once[@]}" --experiment "$(letters 201)"
    seq -s, 33 >ids
    refuses 0 "at most 32 experiments" "${once[@]}" --experiment-file "$PWD/ids"
    truncate -s 100G ids
    refuses 0 "64 KiB" "${once[@]}" --experiment-file "$PWD/ids"
    within 128 2 0 "${once[@]}" --experiment-var=v{1..32}
    refuses 2 "at most 32" "${once[@]}" --experiment-var=v{1..33}
}

@test "labels of a process" {
    extreme stacks 1
    once=(pmprof-once --pid "$pid" --engine native --format json)
    within 128 1 0 "${once[@]}" --label=k{2..22}=v --label "$(letters 64)=$(letters 512)"
    holds '.captures[0].labels | length >= 25' out
    refuses 2 "22" "${once[@]}" --label=k{1..23}=v
    refuses 2 "64" "${once[@]}" --label "$(letters 65)=v"
    refuses 2 "512" "${once[@]}" --label "k=$(letters 513)"
}
