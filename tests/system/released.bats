#!/usr/bin/env bats
# The commands that the last release's docs show, as they stand there. Only PIDs, ports and times are made to fit.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/dotnet.bash"
# shellcheck source=tests/system/pyroscope.bash
. "$BATS_TEST_DIRNAME/pyroscope.bash"

# shown: runs each line of its input. One that ends in `&` is left running.
shown() {
    local line victim=$pid pid
    while read -r line; do
        line=$(sed -E "s/(--pid |nsenter -t )(4242|PID)/\\1$victim/; s/--pid 4243/--pid ${other-}/; s/--duration [0-9]+m?/--duration 0.5/
            s#http://127.0.0.1:4680#${url-}#; s#(0.0.0.0|localhost):4680#localhost:${port-}#; s#--listen localhost#--listen 127.0.0.1#
            s#http://127.0.0.1:8123#${shard-}#; s#http://127.0.0.1:4040#${pyroscope-}#" <<<"$line")
        echo "$line"
        if [[ $line == *'&' ]]; then
            background "shown-${#started[@]}" bash -c "exec ${line%&}"
        else
            bash -c "$line" </dev/null >>shown.log 2>&1 3>&-
        fi
    done
}

start_demo() {
    PMPROF_EXPERIMENT=$1 start "$(target ../../share/demo/service.c)" "$1"
}

# The daemons of the docs wake every few minutes.
hurry_daemons() {
    mkdir hurried
    printf '#!/bin/sh\nexec "%s" --interval 50ms --max-overhead 100 --upload-interval 0.2 --engine native "$@"\n' \
        "$PMPROF_BUILD/pmprof-daemon" >hurried/pmprof-daemon
    chmod +x hurried/pmprof-daemon
    PATH=$PWD/hurried:$PATH
}

@test "captures, recordings, reports and diffs of files" {
    need_namespaces
    printf '#!/bin/sh\ntimeout 0.4 sh -c "while :; do :; done"\nexit 0\n' >solver
    printf 'all:\n\t./solver\n' >Makefile
    cp "$(target ../../share/demo/service.c)" mysqld
    chmod +x solver
    touch in.txt
    start ./mysqld A
    gdb -nx -batch -p "$pid" -ex 'thread apply all bt' >stacks.txt 2>&1
    pmprof-once --pid "$pid" --duration 1 -o old.json
    shown <<'END'
pmprof-once --pid 4242
pmprof-once --pid 4242 --duration 30 -o flame.svg
pmprof-once --name mysqld --duration 30 -o flame.svg
timeout --preserve-status -s INT 1 pmprof-once --pid 4242 --type wall --group-by thread --rate 500 -o waits.html
pmprof-once --pid 4242 --duration 60 --db ab.db
pmprof-once -- ./solver < in.txt > out.txt
pmprof-once -- make -j8
pmprof-report old.json --tree --focus handle_request
pmprof-report old.json --inverted
pmprof-report old.json -o old.pb.gz
pmprof-report stacks.txt -o stacks.html
pmprof-once -o new.json -- ./solver < in.txt
cp new.json old.json
pmprof-diff old.json new.json --normalize stable --fail-above 2
END
    for file in flame.svg flamegraph.svg waits.html ab.db old.pb.gz stacks.html; do [[ -s $file ]]; done
    grep -q handle_request flame.svg
}

@test "an experiment, in a store and through a collector" {
    start_demo B
    other=$pid
    start_demo A
    start_collector
    a=$pid b=$other shown <<'END'
pmprof-daemon --pid $a,$b --interval 100ms --count 40 --engine native --max-overhead 100 --db ab.db
pmprof-diff A B --db ab.db --top 3
pmprof-diff A B --db ab.db --normalize stable
cp ab.db old.db
pmprof-daemon --drain --db old.db --upload http://127.0.0.1:4680
pmprof-diff A B --server http://127.0.0.1:4680
END
    grep -q verify_signature shown.log
    hurry_daemons
    shown <<'END'
pmprof-daemon --pid 4242 --experiment A --upload http://127.0.0.1:4680 &
pmprof-daemon --pid 4243 --experiment B --upload http://127.0.0.1:4680 &
END
    eventually has_rows collector.db 'SELECT 1 WHERE (SELECT count(*) FROM v_captures) > 90'
    finish "${started[-1]}"
    finish "${started[-2]}"
    shown <<'END'
pmprof-daemon --list-set-aside
pmprof-daemon --drain --retry-set-aside --upload http://127.0.0.1:4680
END
}

@test "the leak hunt, cores and heap profiles" {
    need_namespaces
    c++ -O2 -g -o leaky "$top/share/demo/leaky.cc"
    background leaky ./leaky
    printf '#!/bin/sh\nexec ./leaky 1\n' >server
    chmod +x server
    shown <<'END'
pmprof-daemon --pid 4242 --interval 50ms --count 40 --engine native --max-overhead 100 --db hunt.db
pmprof-report --memory --db hunt.db
pmprof-heap leaks --pid 4242
pmprof-heap types --pid 4242 -o before.json
pmprof-heap types --pid 4242 -o after.json
pmprof-diff before.json after.json
pmprof-heap why Session --pid 4242
pmprof-heap core --pid 4242 -o cart.core
pmprof-once --core cart.core
pmprof-heap leaks --core cart.core
pmprof-once --core cart.core --root /
pmprof-heap profile -- ./server
pmprof-heap profile --sample-bytes 1 -o - -- ./leaky 2
END
    grep -q 'global sessions' shown.log
    grep -q send_reply heap-profile.txt
}

@test "containers" {
    static_root root
    container cart root . idle
    start_collector
    shown <<END
pmprof-once --container $id --pid 1
nsenter -t PID -p unshare --mount-proc pmprof-once --pid 1
END
    hurry_daemons
    shown <<'END'
pmprof-daemon --host --upload http://127.0.0.1:4680 &
pmprof-daemon --host --include 'namespace=shop' --exclude 'istio-*' &
pmprof-daemon --host --heap-profile --allow-calls &
END
    eventually has_rows collector.db "SELECT 1 FROM v_experiments WHERE experiment = 'cart'"
    for daemon in "${started[@]: -3}"; do finish "$daemon"; done
}

@test "tokens, TLS and the API" {
    start_demo A
    port=$(free_port)
    hurry_daemons
    shown <<'END'
openssl rand -hex 32 >upload.token
openssl rand -hex 32 >read.token
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=pmprof -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem
pmprof-collector --listen 0.0.0.0:4680 --db fleet.db --tls-cert cert.pem --tls-key key.pem --upload-token-file upload.token --read-token-file read.token &
pmprof-daemon --pid 4242 --experiment A --upload https://localhost:4680 --token-file upload.token --ca-file cert.pem &
END
    eventually has_rows fleet.db 'SELECT 1 FROM v_experiments'
    shown <<'END'
pmprof-report --list --server https://localhost:4680 --token-file read.token --ca-file cert.pem
sed 's/^/Authorization: Bearer /' read.token | curl -H @- --cacert cert.pem https://localhost:4680/v1/experiments
END
    grep -q '"id": *"A"' shown.log
}

@test "ClickHouse and Pyroscope" {
    need_namespaces
    start_shard only
    start_pyroscope
    echo "$PMPROF_CLICKHOUSE_PASSWORD" >password
    unset PMPROF_CLICKHOUSE_PASSWORD
    url=http://127.0.0.1:$(free_port)
    shown <<END
pmprof-collector --clickhouse http://127.0.0.1:8123 --clickhouse-password-file password --listen ${url#*//} &
END
    eventually curl -sf "$url/healthz"
    upload "$url" "$top/tests/fixtures/batch-v1-full.json"
    cp "$(target ../../share/demo/service.c)" mysqld
    start ./mysqld A
    hurry_daemons
    shown <<'END'
curl 'http://127.0.0.1:4680/v1/profile?select=experiment=B&type=wall'
curl -fOJ 'http://127.0.0.1:4680/v1/view/diff?a=A&b=B&format=html'
pmprof-daemon --name mysqld --interval 0.1 --pyroscope http://127.0.0.1:4040 &
END
    grep -q '"entries"' shown.log
    grep -q parse diff.html
    eventually grep -q mysqld requests.json
}

@test "jemalloc, .NET and the bundle" {
    need_namespaces
    need_commands dpkg-query
    export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0
    start env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF="prof:true,prof_final:true,prof_prefix:$PWD/heap" \
        /usr/bin/python3 -c 'import ctypes, select, signal
kept = bytearray(50 << 20); signal.signal(signal.SIGTERM, lambda *_: ctypes.CDLL(None).exit(0)); print("ready", flush=True); select.select([], [], [])'
    "$top/scripts/bundle" --from "$PMPROF_BUILD" pmprof
    shown <<'END'
pmprof-heap profile --pid 4242 --allow-calls --duration 10m -o growth.html
pmprof/bin/pmprof-once --pid 4242
END
    finish "$pid"
    shown <<<"pmprof-heap profile --dumps $PWD/heap -o heap.svg"
    grep -q PyByteArray_Resize growth.html
    grep -q PyByteArray_Resize heap.svg
    start_dotnet dotnet runtimes/Names.cs
    shown <<<"pmprof-heap why 'System.Byte[]' --pid 4242"
    grep -q '^System.Byte\[\]: ' shown.log
}
