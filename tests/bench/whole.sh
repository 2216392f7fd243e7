# shellcheck shell=bash
# shellcheck disable=SC2154 # $top comes from scripts/common.sh
# The share of whole stacks on real programs, for pmprof beside its peers.

runtimes=$top/tests/targets/runtimes
captures=${PMPROF_BENCH_CAPTURES-20}

# Reads a backtrace of gdb or eu-stack, and prints how many stacks reach a root, and how many there
# are. Junk may follow it. A stripped _start has no name, so an address just past the entry point
# counts too.
count_whole() {
    awk -v entry="$1" '
        function number(hex,    i, value) {
            for (i = 3; i <= length(hex); i++)
                value = value * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
            return value
        }
        /^(Thread [0-9]|TID )/ { all++; done = 0 }
        /^#/ && all && !done {
            offset = number($2) - entry
            whole += done = $0 ~ /[ _](_start|clone3?|runtime\.(goexit|mstart|rt0_go|mcall|morestack)(\.abi0)?)( |$)/ ||
                (offset >= 0 && offset < 64)
        }
        END { print whole + 0, all + 0 }'
}

entry_point() {
    od -An -tu8 -w16 "/proc/$1/auxv" | awk '$1 == 9 { print $2 }'
}

percentage() {
    awk '{ printf "%.1f", $2 ? 100 * $1 / $2 : 0 }'
}

# peer_share PID COUNT COMMAND...: the PID is appended.
peer_share() {
    local count
    for ((count = $2; count > 0; count--)); do
        timeout 120 "${@:3}" "$1" 2>/dev/null || true
    done | count_whole "$(entry_point "$1")" | percentage
}

# Puts perf's stacks in the form above. It gives no addresses, so reaching libc's start will do.
perf_share() {
    perf_works || return 0
    "${perf_record[@]}" 2 "$1" >/dev/null 2>&1
    perf script -i perf.data --no-inline --max-stack 1000 -F tid,ip,sym 2>/dev/null | awk '
        /^\t/ { if (!done) print "#0 0x0", /libc_start_(call_)?main/ && ++done ? "_start" : $2; next }
        NF { done = 0; print "TID " $1 }' | count_whole 1 | percentage
}

json_share() {
    jq -s "[.[].captures[].threads[] | select($1)] | 1000 * (map(select(.complete)) | length) / length | floor / 10"
}

# compare NAME PID
compare() {
    local count own native running
    own=$(for ((count = captures; count > 0; count--)); do
        pmprof-once --pid "$2" --format json 2>/dev/null
    done | json_share true)
    pmprof-once --pid "$2" --duration 3 --rate 200 --max-overhead 100 --type wall -o recording.json 2>/dev/null
    native=$(json_share true <recording.json)
    running=$(json_share '.state == "running"' <recording.json)
    printf '%-12s %8s %8s %8s %10s %9s %7s\n' "$1" "$own" "$native" "$running" \
        "$(peer_share "$2" $((captures / 4)) gdb -nx -batch -iex 'set auto-load off' \
            -ex 'set backtrace past-main on' -ex 'set print frame-arguments none' \
            -ex 'set backtrace limit 1000' -ex 'thread apply all -c bt' -p)" \
        "$(peer_share "$2" "$captures" eu-stack -n 1000 -p)" "$(perf_share "$2")"
}

# Ends all that the last program needed.
end_jobs() {
    local pids
    mapfile -t pids < <(jobs -p)
    kill "${pids[@]}" 2>/dev/null || true
    wait || true
}

# program NAME COMMAND...: for those that say "ready".
program() {
    : >target.log
    "${@:2}" >target.log &
    until grep -q ready target.log; do sleep 0.1; done
    compare "$1" "$!"
    end_jobs
}

# The packages of servers would start them as services, so they are only unpacked.
unpack() {
    quietly apt-get download "$@"
    local package
    for package in ./*.deb; do dpkg -x "$package" unpacked; done
    rm ./*.deb
}

whole_redis() {
    ln -sf "$(command -v redis-check-rdb)" redis-server
    ./redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
    local server=$!
    until [[ -S redis.sock ]]; do sleep 0.05; done
    redis-benchmark -s redis.sock -l -q -P 16 -t set,lpush,lpop,zadd >/dev/null 2>&1 &
    compare Redis "$server"
    end_jobs
}

whole_nginx() {
    unpack nginx
    seq 20000 >page.html
    cat >nginx.conf <<END
daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
http { access_log off; gzip on; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
       uwsgi_temp_path t; scgi_temp_path t; server { listen unix:$PWD/nginx.sock; root $PWD; } }
END
    unpacked/usr/sbin/nginx -p "$PWD" -c nginx.conf &
    local server=$!
    until [[ -S nginx.sock ]]; do sleep 0.05; done
    curl -s --compressed --unix-socket nginx.sock 'http://localhost/page.html?[1-9999999]' >/dev/null &
    compare nginx "$server"
    end_jobs
}

whole_postgresql() {
    local package bin as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    package=$(apt-cache depends postgresql | awk '/Depends: postgresql-[0-9]/ { print $2 }')
    unpack "$package"
    bin=$(echo "$PWD"/unpacked/usr/lib/postgresql/*/bin)
    chmod a+rwx .
    quietly "${as_nobody[@]}" "$bin/initdb" -D data --no-sync
    yes 'SELECT count(DISTINCT md5(n::text)) FROM generate_series(1, 20000) n' |
        "${as_nobody[@]}" "$bin/postgres" --single -D data postgres >/dev/null 2>&1 &
    sleep 1
    compare PostgreSQL "$!"
    kill -KILL "$!"
    end_jobs 2>/dev/null
}

whole_openssl() {
    openssl speed -seconds 600 -bytes 16384 -evp aes-128-gcm >/dev/null 2>&1 &
    sleep 0.5
    compare OpenSSL "$!"
    end_jobs
}

whole_mariadb() {
    mkdir maria
    mariadbd --no-defaults --user=root --datadir="$PWD/maria" --socket="$PWD/maria.sock" --skip-networking \
        --skip-grant-tables --innodb-flush-log-at-trx-commit=0 >maria.log 2>&1 &
    local server=$!
    until [[ -S maria.sock ]]; do sleep 0.05; done
    mariadb-slap --no-defaults -S maria.sock --concurrency=8 --number-of-queries=100000000 --auto-generate-sql \
        --auto-generate-sql-add-autoincrement --auto-generate-sql-load-type=mixed >/dev/null 2>&1 &
    sleep 3
    compare MariaDB "$server"
    kill -KILL "$server"
    end_jobs 2>/dev/null
}

whole_cgo() {
    GOCACHE=$PWD/go-cache go build -o cgo-work "$runtimes"/switches/*.go
    program "Go, cgo" ./cgo-work mixed
}

bench_whole() {
    install_packages curl python3 musl-tools libpq5 libxslt1.1 golang-go:go rustc:rustc nodejs:node \
        default-jdk-headless:javac openssl mariadb-server-core:mariadbd mariadb-client:mariadb-slap
    [[ -d $tools/dotnet ]] || die "this needs the .NET that scripts/check --all installs"
    printf '%-12s %8s %8s %8s %10s %9s %7s\n' "% whole" gdb native running "gdb -batch" eu-stack perf
    whole_redis
    whole_nginx
    whole_postgresql
    whole_mariadb
    whole_openssl
    program CPython /usr/bin/python3 "$runtimes/work.py"
    program Node.js node "$runtimes/work.js"
    javac -d . "$runtimes/Work.java"
    program Java java -XX:-UsePerfData Work
    "$runtimes/dotnet-build" "$tools" "$runtimes/Work.cs" dotnet
    program .NET env DOTNET_EnableDiagnostics=0 "$tools/dotnet/lib/dotnet/dotnet" dotnet/Work.dll
    GOCACHE=$PWD/go-cache go build -o go-work "$runtimes/work.go"
    program Go ./go-work
    whole_cgo
    rustc -O -o rust-work "$runtimes/work.rs"
    program Rust ./rust-work
    # As on Alpine: no unwind tables in libc.
    objcopy -R .eh_frame -R .eh_frame_hdr /usr/lib/x86_64-linux-musl/libc.so ld-musl-x86_64.so.1
    musl-gcc -O2 -pthread -o musl-work "$top/tests/targets/frames.c" -Wl,-I,"$PWD/ld-musl-x86_64.so.1"
    program musl ./musl-work in-libc
}
