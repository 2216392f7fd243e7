#!/usr/bin/env bats
# The limits of files and reports, from both sides.
# shellcheck source=tests/stress/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"

nowhere=http://127.0.0.1:1

@test "a profile's size, packed or unpacked" {
    yes "main;$(letters 1016) 1" | head -c 1G >most.folded
    within 1280 20 0 pmprof-report most.folded --format folded
    same "$(cut -d ' ' -f 2 out)" 1048576
    gzip -1 <most.folded >most.gz
    within 2304 30 0 pmprof-report most.gz --format folded
    echo 'main 1' >>most.folded
    refuses 1 "limit of 1 GiB" pmprof-report most.folded
    gzip -1 <most.folded >more.gz
    within 2304 10 1 pmprof-report more.gz
    warns "limit of 1 GiB"
    within 2304 10 1 pmprof-report - < <(yes 'main 1')
    warns "limit of 1 GiB"
}

@test "the sum of a profile's counts, and its depth" {
    printf 'a %d\nb 1\n' $((2 ** 53 - 1)) >most.folded
    within 128 1 0 pmprof-report most.folded --format folded
    cmp out most.folded
    echo 'c 1' >>most.folded
    refuses 1 "2^53" pmprof-report most.folded
    echo "$(seq -s ';' 16384) 1" >deep.folded
    for format in text json folded svg html pprof speedscope pt-pmp; do
        within 256 2 0 pmprof-report deep.folded --format "$format"
    done
    within 256 2 0 pmprof-report deep.folded --tree --inverted
    echo "$(seq -s ';' 2 16385) 1" >other.folded
    within 256 2 0 pmprof-diff deep.folded other.folded --format html
    echo "$(seq -s ';' 2000000) 1" >deeper.folded
    within 256 3 0 pmprof-report deeper.folded --format folded
    same "$(<out)" "[incomplete];$(seq -s ';' $((2000001 - 16384)) 2000000) 1"
}

@test "files of options, secrets and certificates" {
    truncate -s 100G huge
    collector=(pmprof-collector --listen 127.0.0.1:0)
    for file in huge /dev/zero; do
        refuses 1 "1 MiB" pmprof-daemon --pid $$ --config "$file"
        refuses 1 "1 MiB" "${collector[@]}" --read-token-file "$file"
        refuses 1 "1 MiB" "${collector[@]}" --tls-cert "$file" --tls-key "$file"
        refuses 1 "8 KiB" pmprof-report --server "$nowhere" --token-file "$file"
        refuses 1 "16 MiB" pmprof-report --server "${nowhere/http/https}" --ca-file "$file"
    done
    extreme stacks 1
    yes 'engine = native' | head -n 65000 >long.conf
    within 128 2 0 pmprof-daemon --pid "$pid" --config long.conf --count 1 --interval 1ms
}

@test "options of the collector and of Pyroscope" {
    collector=(pmprof-collector --listen 127.0.0.1:0)
    refuses 2 3600 "${collector[@]}" --idle-timeout 3601
    refuses 2 100000 "${collector[@]}" --max-connections 100001
    refuses 2 256 "${collector[@]}" --clickhouse="$nowhere/"{1..257}
    refuses 2 64K pmprof-daemon --pid $$ --pyroscope "$nowhere" --pyroscope-max-size 63K
    refuses 2 200 pmprof-report --memory --top 201
}
