# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/common.sh sets $tools, and measure.sh $cpu and $peak
# What a wake costs apart from GDB and the burst, on a program with large debug information and on
# an ordinary one.

ceph_packages=(ceph-osd ceph-osd-dbg ceph-base ceph-common librados2 libnl-3-200 libnl-route-3-200
    libibverbs1 librdmacm1 libgoogle-perftools4 libtcmalloc-minimal4 liblua5.3-0 libsnappy1v5 libleveldb1d
    libdaxctl1 libndctl6 libpmem1 libfuse2 libaio1 libunwind8)

# Sets $osd to a command for an OSD that has only a loopback interface, and no monitor.
prepare_osd() {
    local package libraries=
    for package in "${ceph_packages[@]}"; do
        unpack_package "$package" "$package"
        libraries+=$(find "$tools/$package" -name 'lib*.so*' -printf '%h:\n' | sort -u | tr -d '\n')
    done
    mkdir osd
    osd=(unshare --net sh -c 'ip link set lo up && exec "$@"' - env LD_LIBRARY_PATH="${libraries%:}"
        "$tools/ceph-osd/usr/bin/ceph-osd" -c /dev/null -i 0 -f --fsid 11111111-1111-1111-1111-111111111111
        --no-mon-config --mon-host v2:127.0.0.1:1 --public-addr 127.0.0.1 --cluster-addr 127.0.0.1
        --auth-{cluster,service,client}-required=none --osd-objectstore memstore --osd-data "$PWD/osd"
        --osd-class-dir "$PWD/osd" --run-dir "$PWD" --admin-socket '' --log-file "$PWD/osd.log"
        --erasure-code-dir "$(find "$tools/ceph-base" -name erasure-code)")
    quietly "${osd[@]}" --mkfs
}

bare_wakes=(pmprof-daemon --engine native --burst 0 --interval 50ms --max-overhead 100 --db wakes/wakes.db)

# count_in_store EXPRESSION TABLE
count_in_store() {
    sqlite3 -readonly wakes/wakes.db "SELECT count($1) FROM $2"
}

# An OSD that is starting runs code that an idle one does not.
new_addresses() {
    local addresses captures loop
    addresses=$(count_in_store 'DISTINCT address' frames)
    captures=$(count_in_store '*' v_captures)
    until [[ -e enough ]]; do timeout -s KILL 0.3 "${osd[@]}" || true; done 2>/dev/null &
    loop=$!
    repeat 1 "${bare_wakes[@]}" --name ceph-osd --count 50 "$@"
    touch enough
    wait "$loop"
    addresses=$(($(count_in_store 'DISTINCT address' frames) - addresses))
    captures=$(($(count_in_store '*' v_captures) - captures))
    verdict "  each of $captures wakes, with $addresses new addresses: CPU, s" "$(calc "$cpu / $captures")" "<= 0.2"
    verdict "    peak, MB" "$(calc "$peak / 1000")" "<= 100"
}

large_debug_info() {
    local osd debug=(--debug-dir "$tools/ceph-osd-dbg/usr/lib/debug")
    prepare_osd
    "${osd[@]}" 2>/dev/null &
    pid=$!
    until grep -qs log_to_monitors osd.log; do
        kill -0 "$pid" || die "ceph-osd did not start"
        sleep 0.1
    done
    repeat 1 "${bare_wakes[@]}" --pid "$pid" --count 1 "${debug[@]}"
    row "ceph-osd with its debug package: the first wake's CPU" "$cpu" "s, $((peak / 1000)) MB"
    row "  the symbol cache" "$(du -sm wakes/pmprof-symbols | cut -f 1)" MiB
    repeat 5 "${bare_wakes[@]}" --pid "$pid" --count 1 "${debug[@]}"
    verdict "  a later wake: CPU, s" "$cpu" "<= 0.2"
    verdict "    peak, MB" "$(calc "$peak / 1000")" "<= 100"
    pmprof-once --pid "$pid" --duration 18 --type wall -o osd.json "${debug[@]}" 2>/dev/null
    verdict "  a recording of 18 s: captures a second" "$(jq '.captures | length / 18' osd.json)" ">= 90"
    kill -KILL "$pid"
    wait "$pid" 2>/dev/null || true
    new_addresses "${debug[@]}"
}

ordinary_program() {
    rm -r wakes
    start service
    repeat 1 "${bare_wakes[@]}" --pid "$pid" --count 1
    row "the 64-thread service: the first wake's CPU" "$(calc "$cpu * 1000")" ms
    repeat 3 "${bare_wakes[@]}" --pid "$pid" --count 50
    row "  a later wake's" "$(calc "$cpu * 1000 / 50")" ms
    finish
}

bench_debug_info() {
    install_packages sqlite3 iproute2:ip
    large_debug_info
    ordinary_program
}
