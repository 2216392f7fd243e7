# shellcheck shell=bash
# shellcheck disable=SC2154 # helpers.bash sets $top, $pid, $url and $brisk

# profile_with COUNT OPTION...: a daemon captures $pid and uploads to $url; then the target is ended.
profile_with() {
    pmprof-daemon "${brisk[@]}" --interval 5ms --pid "$pid" --db "daemon$pid.db" --upload "$url" --count "$@" 2>>daemon.log
    kill "$pid"
}

# fill_collector CAPTURES: two variants of a busy service with that many each, two of one on jemalloc, and an idle one.
fill_collector() {
    local side scenario=idle
    for side in A B; do
        start env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:0 \
            "$(target allocations.c)" "$scenario"
        profile_with 3 --experiment "cache-$side" --label service=cache --label host=db1 --heap-profile --allow-calls
        scenario=service
    done
    start "$(target threads.c)" idle
    profile_with 2 --experiment "$hostile" --label "service=$hostile" --label "zone=$hostile" --label host=db1
    for side in A B; do
        start "$(target ../../share/demo/service.c)" "$side"
        profile_with "$1" --experiment "$side" --label service=checkout --label "host=web-$side" --label rack=west,1
    done
}

export hostile=$'-<img src=x onerror=alert(1)>\'"$(id)&a=b#%+\xe2\x80\xae\e[31m'
