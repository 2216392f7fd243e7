#!/usr/bin/env bats
# Allocation stacks from the real jemalloc, checked against jeprof and heaptrack_print.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

# of FUNCTION: a jq filter for the stack that the function allocated from.
of() {
    echo "(.allocations[] | select(.frames[0].function == \"$1\"))"
}

# on_jemalloc OPTIONS COMMAND...
on_jemalloc() {
    exec env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF="$1" "${@:2}"
}

profile() {
    run -0 --separate-stderr pmprof-heap profile --format json "$@"
}

@test "a command: every allocation is seen, with its line and inlined frames" {
    mkdir scratch
    TMPDIR=$PWD/scratch pmprof-heap profile --sample-bytes 1 -o out.json -- "$(target allocations.c)" once
    holds "$(of new_row) | .bytes == 1024000 and .objects == 1000 and .fate == \"held\" and .complete
        and .frames[0].inlined and .frames[0].line == 12 and .frames[1].function == \"load_table\"" out.json
    holds "$(of use_scratch) | .fate == \"temporary\" and .allocated_bytes == 4096" out.json
    holds "$(of descend) | .complete | not" out.json
    holds '.at_exit and all(.allocations[].frames[]; .module | test("pmprof") | not)' out.json
    same "$(ls scratch)" ""
}

@test "a command keeps its input, output, signals and exit status" {
    run -3 --separate-stderr pmprof-heap profile -- bash -c 'cat; exit 3' <<<hello
    same "$output" hello
    grep -q 'live at exit' heap-profile.txt
    run -0 --separate-stderr pmprof-heap profile -o out.json -- sh -c "$(target allocations.c) headless; :"
    same "$output" "flushed at exit"
    holds '.at_exit and (.program | endswith("/allocations"))' out.json
    start pmprof-heap profile -o out.json -- "$(target allocations.c)" service
    kill -TERM "$pid"
    wait "$pid" || same $? 143
    holds '(.at_exit | not) and .bytes > 0' out.json
    run -127 pmprof-heap profile -- ./missing
    run -1 pmprof-heap profile -- "$(target allocations.c -static)" once
    [[ $output == *"statically linked"* ]]
}

@test "dumps over time: trends, --min-age, charts and heaptrack's format" {
    # jemalloc's own dumps come by volume, so they are the same however busy the machine is.
    (on_jemalloc prof:true,lg_prof_sample:0,lg_prof_interval:15,prof_final:true,prof_accum:true,prof_prefix:heap \
        "$(target allocations.c)" batch)
    # The table is loaded within an instant, in which a third of the dumps fall.
    rm heap.*.{?,[12]?,3[0-5]}.i*
    for file in heap.*; do touch -d "@$((2000000000 + $(cut -d. -f3 <<<"$file")))" "$file"; done
    profile --dumps heap
    holds '[.allocations[] | select(.fate == "growing") | .frames[0].function] | sort == ["append", "remember"]'
    holds "$(of remember) | .bytes == 400 * 256 and .series == (.series | sort)"
    holds "$(of new_row).fate == \"held\" and ($(of burst) | .fate == \"temporary\" and .peak_bytes == 8388608)"
    held=$(jq .bytes <<<"$output") peak=$(jq .peak_bytes <<<"$output")

    profile --dumps heap --min-age 15
    holds "[$(of burst)] == [] and $(of new_row).bytes == 1024000 and $(of remember).bytes < 400 * 256"
    run -0 pmprof-heap profile --dumps heap
    [[ $output == *▁*█*remember*"Steadily growing: 2 stacks"*"Still held at exit"*Temporary*burst* ]]
    pmprof-heap profile --dumps heap -o out.html
    grep -q 'grows steadily' out.html
    run -0 pmprof-heap profile --dumps heap --peak --format folded
    grep -q 'main;.*;burst 8388608$' <<<"$output"

    pmprof-heap profile --dumps heap -o out.heaptrack
    for cost in "leaked $held" "peak $peak"; do
        run -0 heaptrack_print out.heaptrack --disable-builtin-suppressions -F flame --flamegraph-cost-type "${cost% *}"
        [[ $output == *remember*allocations.c* && $output != *failed* ]]
        same "$(awk '{ sum += $NF } END { print sum }' flame)" "${cost#* }"
    done
}

@test "a command's moments come by time, and show its growth" {
    pmprof-heap profile --sample-bytes 256 -o out.json -- "$(target allocations.c)" batch
    holds ".dumps | length > 3" out.json
    holds "$(of remember).series | . == sort and .[0] < .[-1] / 2" out.json
}

@test "a running process: by a call, or from its own files, also once it has exited" {
    need_namespaces
    start on_jemalloc prof:true,lg_prof_sample:0,lg_prof_interval:17,prof_final:true "$(target allocations.c)" idle
    profile --pid "$pid" --allow-calls
    holds "$(of new_row).bytes == 1024000 and (.dumps | length) == 1"
    profile --pid "$pid" --allow-calls --duration 0.3
    holds "$(of new_row).series | length > 1 and unique == [1024000]"
    is_left_alone "$pid"
    profile --pid "$pid"
    holds "$(of new_row).series | length > 4 and . == sort"

    subject=$pid
    background follower pmprof-heap profile --pid "$subject" --duration 1h --interval 10ms -o out.json
    is_waiting() { grep -q sigtimedwait "/proc/$pid/wchan"; }
    eventually is_waiting
    kill -USR1 "$subject"
    wait "$pid"
    holds ".at_exit and $(of remember).bytes == 256" out.json
}

@test "a process whose only thread works in long stretches gives no dump by a call, and says why" {
    need_namespaces
    start on_jemalloc prof:true "$(target tracing/lives.c -ldl)" bursts
    is_refused() {
        run -1 pmprof-heap profile --pid "$pid" --allow-calls --duration 2
        [[ $output == *"no fair heap dump can be had"*lg_prof_interval* ]]
    }
    eventually is_refused
}

@test "jemalloc 5.3.1's names, with a PID namespace, are read and told apart" {
    start on_jemalloc prof:true,lg_prof_sample:0,lg_prof_interval:17,prof_prefix:heap "$(target allocations.c)" idle
    profile --pid "$pid"
    before=$output space=$(stat -Lc %i "/proc/$pid/ns/pid")
    for file in heap.*; do mv "$file" "heap.$space.${file#heap.}"; done
    pmprof-heap profile --dumps heap | grep -q new_row
    cp "heap.$space.${file#heap.}" "heap.4026530000.${file#heap.}"
    profile --pid "$pid"
    same "$output" "$before"
    run -2 pmprof-heap profile --dumps heap
    [[ $output == *"--dumps heap.4026530000"* ]]
    pmprof-heap profile --dumps "heap.$space" | grep -q new_row
}

@test "a process that cannot be profiled is told how" {
    need_namespaces
    program=$(target allocations.c)
    while IFS='|' read -r expected options calls; do
        if [[ $options ]]; then start on_jemalloc "$options" "$program" idle; else start "$program" idle; fi
        run -1 pmprof-heap profile --pid "$pid" ${calls:+--allow-calls}
        [[ $output == *"$expected"* ]] || same "$output" "$expected"
    done <<'END'
does not run on jemalloc||
does not run on jemalloc||calls
MALLOC_CONF=prof:true|prof:false|
MALLOC_CONF=prof:true|prof:false|calls
give --allow-calls|prof:true|
has not written a dump|prof:true,prof_final:true|
END
    prlimit --pid "$pid" --fsize=100
    run -1 pmprof-heap profile --pid "$pid" --allow-calls
    [[ $output == *"file size limit"* ]]
    is_left_alone "$pid"
}

@test "saved dumps: as people pass them on, damaged, or with another binary" {
    cp "$(target allocations.c)" program
    (on_jemalloc prof:true,lg_prof_sample:0,prof_final:true,prof_prefix:heap ./program once)
    clean=$(pmprof-heap profile --dumps heap --format folded)
    [[ $clean == *"load_table;new_row 1024000"* ]]
    { printf '\xef\xbb\xbf\r\n' && sed 's/$/\r/' heap.*.heap; } >windows.txt
    same "$(pmprof-heap profile --dumps windows.txt --format folded)" "$clean"
    while IFS='|' read -r expected change; do
        sed "$change" heap.*.heap >bad
        run -1 pmprof-heap profile --dumps bad
        [[ $output == *"$expected"* ]] || same "$output" "$expected"
    done <<'END'
not a jemalloc heap profile|1d
no gap between samples|1s,/1,/0,
gperftools|1s/.*/heap profile: 1: 2 [3: 4] @ heapprofile/
line 4: an address|4s/0x/0y/
line 5: the counts|5s/:/: -/
no heap is that large|5s/.*/t*: 1: 99999999999999999999 [0: 0]/
cut short|5,$d
cut short|/stack/,$d
no MAPPED_LIBRARIES|/MAPPED/,$d
END
    cp program rebuilt && mv rebuilt program
    run -0 pmprof-heap profile --dumps heap
    [[ $output == *"is not the file that the process ran"* && $output != *load_table* ]]
}

@test "Redis: each function's bytes are within 1% of jeprof's" {
    need_namespaces
    cp "$(command -v redis-check-rdb)" redis-server
    MALLOC_CONF=prof:true,lg_prof_sample:14,prof_final:true,prof_prefix:$PWD/heap background redis \
        ./redis-server --port 0 --unixsocket "$PWD/socket" --save '' --enable-debug-command yes
    eventually redis-cli -s socket debug populate 100000 key 100
    used=$(redis-cli -s socket info memory | sed -n 's/^used_memory:\([0-9]*\).*/\1/p')
    # On overloaded CPUs, pmprof may never see that a wait has just begun.
    eventually profile --pid "$pid" --allow-calls
    holds ".bytes / $used | . > 0.8 and . < 1.2"
    holds '.allocations[0] | .complete and any(.frames[]; .function == "debugCommand")'
    same "$(redis-cli -s socket ping)" PONG
    finish "$pid"

    profile --dumps heap
    jeprof --text --show_bytes redis-server heap.*.heap >reference 2>/dev/null
    near() { holds "($1) / $2 | . > 0.99 and . < 1.01"; }
    near .bytes "$(awk '/^Total/ { print $2 }' reference)"
    for function in debugCommand dbAdd main; do
        near "[.allocations[] | select(any(.frames[]; .function == \"$function\")).bytes] | add" \
            "$(awk -v name="$function" '$6 == name { print $4 }' reference)"
    done
}

@test "Rust, with jemalloc and its options linked in" {
    need_namespaces
    need_commands rustc
    rustc -O -g -L "$(dirname "$(cc -print-file-name=libjemalloc_pic.a)")" -lm -o cache "$top/tests/targets/runtimes/cache.rs"
    start ./cache
    for way in --allow-calls --top=1; do
        profile --pid "$pid" "$way"
        holds '.allocations | max_by(.bytes) | .bytes > 400 * 4096 and .bytes == .objects * 4096 and
            any(.frames[]; .function == "cache::render_page") and
            all(.frames[]; .function | test("malloc|prof_") | not)'
    done
}

@test "a jemalloc with a prefix is known by its symbols, or stripped by its variable" {
    need_namespaces
    local program prefix variable options=prof:true,lg_prof_sample:0,lg_prof_interval:17
    program=$(target allocations.c "$top/tests/targets/prefixed.c" -Wl,--wrap=secure_getenv -l:libjemalloc_pic.a -lm)
    for prefix in _rjem_ je_; do
        variable=${prefix^^}MALLOC_CONF
        objcopy --redefine-sym={mallctl="$prefix"mallctl,mallocx="$prefix"mallocx,malloc_conf="$prefix"malloc_conf} "$program" "$prefix"
        start env VARIABLE="$variable" MALLOC_CONF="$options" "./$prefix" idle
        run -1 pmprof-heap profile --pid "$pid"
        [[ $output == *"restart it with $variable=prof:true"* ]]

        start env VARIABLE="$variable" "$variable=$options" "./$prefix" idle
        profile --pid "$pid" --allow-calls
        holds "$(of new_row).bytes == 1024000"
        profile --pid "$pid"
        holds "$(of new_row).bytes > 0"

        strip -o "bare$prefix" "$prefix"
        start env VARIABLE="$variable" "$variable=$options" "./bare$prefix" idle
        profile --pid "$pid"
        holds '[.allocations[].bytes] | add > 500000'
    done
}

@test "options in /etc/malloc.conf count, and the environment has the last word" {
    need_root
    # shellcheck disable=SC2016 # the inner shell expands it
    start unshare --mount sh -c 'mount -t tmpfs none /etc &&
        ln -s prof:true,lg_prof_sample:0,lg_prof_interval:17,prof_prefix:linked /etc/malloc.conf &&
        LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof_prefix:given exec "$0" idle' "$(target allocations.c)"
    profile --pid "$pid"
    holds "$(of new_row).bytes > 0"
}

@test "a container, from the host: nothing is left in it, and its links lead nowhere else" {
    root_with root "$(target allocations.c)"
    ln -s usr/{lib,lib64} root
    mkdir root/real && chmod 777 root/real && ln -s /real root/dumps
    container B root "$host_usr"' | .process.env += ["LD_PRELOAD=libjemalloc.so.2",
        "MALLOC_CONF=prof:true,lg_prof_sample:0,lg_prof_interval:17,prof_prefix:/dumps/heap"]' idle
    profile --pid "$pid" --allow-calls
    holds "$(of new_row) | .bytes == 1024000 and .frames[0].module == \"/app\""
    same "$(ls -A root/tmp)" ""

    profile --pid "$pid"
    before=$output
    newest=$(find root/real -type f | sort -V | tail -n 1)
    mkfifo root/real/heap.1.90.i90.heap
    ln -s "$PWD/$newest" root/real/heap.1.91.i91.heap
    install -o 999 "$newest" root/real/heap.1.92.i92.heap
    cp "$newest" root/real/heap.1.93.i93.heap && touch -d yesterday root/real/heap.1.93.i93.heap
    head -c 200 "$newest" >root/real/heap.1.94.i94.heap
    profile --pid "$pid"
    same "$output" "$before"
}

@test "the daemon stores and uploads dumps once each, with their experiments" {
    need_namespaces
    start_collector
    PMPROF_EXPERIMENT=A start on_jemalloc prof:true,lg_prof_sample:0,lg_prof_interval:19 "$(target allocations.c)" idle
    echo 'heap-profile = yes' >daemon.ini
    for _ in 1 2; do pmprof-daemon "${brisk[@]}" --count 3 --pid "$pid" --config daemon.ini --upload "$url"; done
    run -0 pmprof-report A --type heap --server "$url" --format json
    holds '.captures == 1'

    PMPROF_EXPERIMENT=B start on_jemalloc prof:true,lg_prof_sample:0 "$(target allocations.c)" idle
    pmprof-daemon "${brisk[@]}" --count 3 --pid "$pid" --heap-profile --allow-calls --upload "$url"
    run -0 pmprof-report B --type heap --format folded
    [[ $output == *"load_table;new_row 1024000"* ]]
    run -0 --separate-stderr pmprof-diff A B --type heap --server "$url" --format json
    holds '.functions[] | select(.name == "load_table") | .b > .a'

    start "$(target allocations.c)" idle
    run -0 pmprof-daemon "${brisk[@]}" --count 2 --pid "$pid" --heap-profile
    same "$(grep -c jemalloc <<<"$output")" 1
}
