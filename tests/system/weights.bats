#!/usr/bin/env bats
# Files whose numbers are not counts of samples, and files that are no profiles at all.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# pprof FILE COLUMNS REST VALUES...: main calls f, then g, then h; h is called by f too. The strings
# are 1 cpu, 2 nanoseconds, 3 count, 4 bytes, 5 alloc_space, 6 inuse_space, 7 main, 8 f, 9 g, 10 h.
pprof() {
    local stacks=("2, 1" "3, 1" "4, 2, 1") index
    {
        printf 'strings: "%s" ' '' cpu nanoseconds count bytes alloc_space inuse_space main f g h 'f|main'
        for index in 1 2 3 4; do
            echo "functions {id: $index name: $((index + 6))} locations {id: $index lines {function: $index}}"
        done
        for ((index = 4; index <= $#; index++)); do
            echo "samples {locations: [${stacks[index - 4]}] values: [${!index}]}"
        done
        echo "$2 $3"
    } | protoc --encode=pprof.Profile -I "$top/share" pprof.proto >"$1"
}

time_column='columns {type: 1 unit: 2} period_column {type: 1 unit: 2}'

findings() {
    pmprof-diff "$@" --format json | jq '[.functions[] | select(.significant)] | length'
}

@test "a made-up period, as Pyroscope exports have, neither makes nor hides a finding" {
    need_commands protoc
    for period in 1 1000000000; do
        pprof a.pb "$time_column" "period: $period" 500000000 500000000
        pprof b.pb "$time_column" "period: $period" 510000000 490000000
        same "$(findings a.pb b.pb)" 0
        pprof a.pb "$time_column" "period: $period" 15000000000 15000000000
        pprof b.pb "$time_column" "period: $period" 19500000000 10500000000
        (($(findings a.pb b.pb) > 0))
    done
    [[ $(pmprof-report a.pb) == "about 3000 cpu samples"* ]]
}

@test "a profile's default decides between allocated and live bytes, and is kept" {
    need_commands protoc
    columns='columns {type: 5 unit: 4} columns {type: 6 unit: 4}'
    pprof allocs.pb "$columns" 'default_column: 5' '1073741824, 0' '1024, 1024'
    pprof heap.pb "$columns" '' '1073741824, 0' '1024, 1024'
    [[ $(pmprof-report heap.pb) == "1 KiB live"* ]]
    pmprof-report allocs.pb -o again.pb.gz
    pmprof-report allocs.pb -o again.json
    for file in allocs.pb again.pb.gz again.json; do
        [[ $(pmprof-report "$file") == "1.0 GiB allocated"* ]]
    done
    run -1 pmprof-diff allocs.pb heap.pb
    [[ $output == *"allocs.pb has allocated bytes, and heap.pb has live bytes"* ]]
}

@test "frames to drop go with all that they call, but not from the root" {
    need_commands protoc
    pprof a.pb 'columns {type: 1 unit: 3}' 'drop_frames: 11' 1 2 4
    same "$(pmprof-report a.pb --format folded)" $'main;f 1\nmain;f;h 4\nmain;g 2'
    pprof a.pb 'columns {type: 1 unit: 3}' 'drop_frames: 8' 1 2 4
    same "$(pmprof-report a.pb --format folded)" $'main 5\nmain;g 2'
    pprof a.pb 'columns {type: 1 unit: 3}' 'drop_frames: 8 keep_frames: 11' 1 2 4
    same "$(pmprof-report a.pb --format folded | wc -l)" 3
}

@test "cycles give no finding by their size, and a real change among them is found" {
    # cycles FILE FIRST_COUNT SEED: forty functions with a few samples each, of uneven periods.
    cycles() {
        awk -v first="$2" -v seed="$3" 'BEGIN { srand(seed); for (i = 0; i < 40; i++)
            printf "main;f%d %.0f\n", i, (i ? 1 + int(i * i / 100) : first) * (9.9e6 + 2e5 * rand()) }' >"$1"
    }
    cycles a.folded 50 1
    cycles b.folded 55 2
    cycles c.folded 400 3
    same "$(findings a.folded b.folded)" 0
    (($(findings a.folded c.folded) > 0))
    same "$(pmprof-report a.folded --format folded)" "$(sort a.folded)"
    printf 'main;%s\n' 'f 5123456789' 'g 4876543210' >a.folded
    printf 'main;%s\n' 'f 5223456789' 'g 4776543210' >b.folded
    same "$(findings a.folded b.folded)" 0
}

@test "counts may have fractions and exponents" {
    printf '%s\n' 'Profile of version 2.5' 'main;f 0.75' 'main;g 2.5e-1' >a.folded
    run -0 pmprof-report a.folded --format json
    holds '[.functions[] | [.name, .self]] == [["f", 0.75], ["g", 0.25], ["main", 0]]'
}

@test "a recording of all threads reads back as that, unless the other side has only running ones" {
    start "$(target threads.c)" mixed 10
    record 0.5
    run -0 pmprof-report recording.json --format json
    holds '.type == "wall" and .left_out == 0'
    run_until_on_cpu pmprof-once --pid "$pid" --duration 0.5 -o cpu.json
    run -0 --separate-stderr pmprof-diff recording.json recording.json --format json
    holds '.type == "wall"'
    run -0 --separate-stderr pmprof-diff recording.json cpu.json --format json
    holds '.type == "cpu" and .a.left_out > 0'
}

@test "a backtrace needs no argument lists, and address 0 ends only a root" {
    printf '%s\n' 'Thread 7 (LWP 7):' '#0 0x10 in Queue<int>::pop(unsigned long) at queue.h:77:9' \
        '#1 0x20 in ?? from /lib/libpool.so.2' '#2 0x30 in __clone3 at clone3.S:70' '#3 0x0 in ?? ()' \
        'Thread 8 (LWP 8):' '#0 0x40 in read () from /lib/libc.so.6' '#1 0x0 in ?? ()' >stacks.txt
    same "$(pmprof-report stacks.txt --format folded)" $'[incomplete];read 1\n__clone3;[libpool.so.2];Queue<int>::pop 1'
}

@test "a device, and JSON that is no profile or too large, are refused before they take memory" {
    run -1 pmprof-report /dev/zero
    [[ $output == *"/dev/zero is a device"* ]]
    junk() { printf '{"%s": [' "$1" && yes '{},' | head -c 30000000 && echo '{}]}'; }
    junk traceEvents >other.json
    junk entries >large.json
    run -1 pmprof-report other.json
    [[ $output == *"neither pmprof-once's captures nor"* ]]
    run -1 pmprof-report large.json
    [[ $output == *"more memory than the limit of 1 GiB"* ]]
}
