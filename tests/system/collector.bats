#!/usr/bin/env bats
# The collector on a network: who gets in, TLS, limits, overload, and what it tells of itself.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/collector.bash
. "$BATS_TEST_DIRNAME/collector.bash"

@test "a daemon uploads and a reader reads, over TLS and each with its token" {
    need_commands openssl
    make_certificate own
    start "$(target threads.c)" mixed
    serve_with_tokens --tls-cert own.pem --tls-key own.key
    [[ $url == https://* ]]
    for id in A B; do
        pmprof-daemon --pid "$pid" "${brisk[@]}" --count 2 --experiment "$id" --upload "$url" \
            --token-file upload.token --ca-file own-ca.pem
    done
    run -0 pmprof-report --list --server "$url" --token-file read.token --ca-file own-ca.pem
    same "$output" "$(pmprof-report --list)"
    PMPROF_TOKEN=read-secret pmprof-diff A B --type wall --server "$url" --ca-file own-ca.pem -o diff.json
    holds '.a.captures == 2 and .b.captures == 2' diff.json
    finish "$collector"
}

@test "a token gives its own right and no other" {
    serve_with_tokens
    upload_gives 401 "$batch"
    grep -q '^WWW-Authenticate: Bearer' headers
    for wrong in up-secre up-secret2 UP-SECRET ' '; do
        upload_gives 401 "$batch" -H "Authorization: Bearer $wrong"
    done
    upload_gives 403 "$batch" --oauth2-bearer read-secret
    says "for reading, not for uploading"
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 0
    upload_gives 200 "$batch" -H 'authorization: bearer  up-secret'
    for path in /v1/{experiments,labels,profile,memory} /metrics; do
        gives 401 "$path"
        gives 403 "$path" --oauth2-bearer up-secret
        gives 200 "$path" --oauth2-bearer read-secret
    done
    gives 200 /healthz
    run -1 pmprof-report --list --server "$url"
    [[ $output == *"reading needs a token"*--token-file* ]]
    PMPROF_TOKEN=wrong-secret run -1 pmprof-report --list --server "$url"
    [[ $output == *"not in the collector's --read-token-file"*--token-file* && $output != *secret* ]]
    run -1 grep secret collector.log
}

@test "with one token file, the other right is nobody's unless it is allowed" {
    echo up-secret >upload.token
    serve --upload-token-file upload.token
    gives 403 /v1/experiments --oauth2-bearer up-secret
    says --read-token-file
    finish "$collector"
    serve --upload-token-file upload.token --allow-anonymous
    gives 200 /v1/experiments
    upload_gives 401 "$batch"
}

@test "SIGHUP rotates tokens, and a bad file changes nothing" {
    serve_with_tokens
    printf '\xef\xbb\xbfread-secret\r\n\r\n# since May\r\n  new-secret \r\n' >read.token
    reload reread
    gives 200 /v1/labels --oauth2-bearer read-secret
    gives 200 /v1/labels --oauth2-bearer new-secret
    gives 401 /v1/labels --oauth2-bearer '# since May'
    connect 'GET /v1/labels HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer read-secret\r\n\r\n'
    read -r -u "$fd" line
    [[ $line == *" 200 "* ]]
    echo new-secret >read.token
    reload reread
    printf 'GET /v1/labels HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer read-secret\r\n\r\n' >&"$fd"
    [[ $(cat <&"$fd") == *"HTTP/1.1 401 "* ]]
    : >read.token
    reload 'keeping the old.*read.token holds no token'
    gives 200 /v1/labels --oauth2-bearer new-secret
    gives 401 /v1/labels
}

@test "SIGHUP replaces the certificate, unless the key is not its own" {
    need_commands openssl
    make_certificate old
    make_certificate new
    serve --tls-cert old.pem --tls-key old.key
    cp new.pem old.pem
    reload 'keeping the old.*do not match'
    gives 200 /healthz --cacert old-ca.pem
    cp new.key old.key
    reload reread
    gives 200 /metrics --cacert new-ca.pem
    expiry=$(date +%s -d "$(openssl x509 -in new.pem -noout -enddate | cut -d= -f2)")
    grep -qx "pmprof_collector_certificate_expiry_timestamp_seconds $expiry" answer
    gives 000 /healthz --cacert old-ca.pem
    finish "$collector"
}

@test "a client verifies the certificate, and names the fix" {
    need_commands openssl
    make_certificate own 127.0.0.2
    serve --tls-cert own.pem --tls-key own.key
    run -1 pmprof-report --list --server "$url"
    [[ $output == *"Fix: give the authority"*--ca-file* ]]
    run -1 pmprof-report --list --server "$url" --ca-file own-ca.pem
    [[ $output == *"Fix: use a name that is in the server's certificate"* ]]
    run -1 pmprof-report --list --server "${url/https/http}"
    [[ $output == *"Fix: "*"with https://"* ]]
    run -1 pmprof-report --list --server "$url" --ca-file absent.pem
    [[ $output == *"cannot read the CA file absent.pem: No such file"* ]]
    run -2 pmprof-report --list --server "$url" --ca-file own.key
    [[ $output == *"own.key holds no certificate"* ]]
    serve
    run -1 pmprof-report --list --server "${url/http/https}"
    [[ $output == *"Fix: "*"with http://"* ]]
}

@test "wrong settings are refused before a store is made" {
    printf 'one-secret\ntwo secret\n' >spaced.token
    while IFS='|' read -r code options reason; do
        # shellcheck disable=SC2086 # they are several words
        run "-$code" pmprof-collector --listen 127.0.0.1:0 --db collector.db $options
        [[ $output == *"$reason"* && $output != *secret* ]] || same "$output" "$reason"
    done <<'END'
1|--read-token-file absent|cannot read the file absent
2|--read-token-file /dev/null|holds no token
2|--upload-token-file spaced.token|line 2 of spaced.token
2|--tls-cert spaced.token|give both
1|--tls-cert absent --tls-key absent|cannot read the certificate absent
2|--listen http://127.0.0.1:0|is not an address such as
1|--tls-cert spaced.token --tls-key spaced.token|in PEM
2|--idle-timeout 250ms|whole seconds
END
    [[ ! -e collector.db ]]
}

@test "an address beyond loopback needs tokens, or to be allowed" {
    need_namespaces
    # Nothing can reach a network namespace that is new.
    alone=(unshare --net pmprof-collector --listen 0.0.0.0:4680 --db collector.db)
    run -2 "${alone[@]}"
    [[ $output == *"not a loopback address"*--upload-token-file*--allow-anonymous* && ! -e collector.db ]]
    echo secret >token
    while IFS='|' read -r options warning; do
        # shellcheck disable=SC2086 # they are several words
        background collector "${alone[@]}" $options
        eventually grep -q listening collector.log
        grep -q "$warning" collector.log
        finish "$pid"
    done <<'END'
--allow-anonymous|anyone who can reach
--upload-token-file token --read-token-file token|in the clear
END
}

@test "without tokens, other sites' pages are refused, and tools and proxies are not" {
    serve --allow-host profiles.test
    for origin in http://site.test null "$url"; do
        upload_gives 403 "$batch" -H "Origin: $origin"
    done
    gives 403 /v1/labels -H 'Origin: http://site.test'
    gives 403 /v1/labels -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: script'
    for name in site.test localhost.site.test 127.0.0.1.site.test; do
        gives 403 /v1/labels -H "Host: $name:$port" -H 'X-Forwarded-For: 127.0.0.1'
        says --allow-host
    done
    gives 403 /v1/labels -H "Host: site.test:$port" -A pmprof/1 -H 'Connection: keep-alive'
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 0
    for host in {localhost,'[::1]',Profiles.test}":$port" proxy.test proxy.test:1; do
        upload_gives 200 "$batch" -H "Host: $host"
        gives 200 /v1/labels -H "Host: $host" -H "Origin: http://$host" -H 'Sec-Fetch-Site: same-origin'
    done
    upload_gives 200 "$batch" -H "Host: alias.test:$port" -A pmprof/0.1
}

@test "each limit on a batch is named in its refusal" {
    serve
    while IFS=';' read -r code reason change; do
        jq -c "$change" "$batch" >bad.json
        upload_gives "$code" bad.json
        says "$reason"
    done <<'END'
413;16384 frames;.stacks[0].frames = [range(16385) | 0]
413;30 labels;.processes[0].labels = ([range(31) | {key: "k\(.)", value: "v"}] | from_entries)
400;512 bytes;.processes[0].labels.host = "x" * 513
413;32 experiments;.processes[0].captures[0].samples[0][3] = [range(33) | tostring]
END
    padded 8 >large
    for header in 'Expect: 100-continue' Expect:; do
        upload_gives 413 large -H "$header"
        says "limit of 8 MiB"
    done
    # A body that never ends is refused in its middle.
    gives 413 /v1/batches -X POST -T - </dev/zero
    says "limit of 8 MiB"
    padded 32 | gzip -1 >large.gz
    upload_gives 413 large.gz -H 'Content-Encoding: gzip'
    says "unpacks to more than the limit of 32 MiB"
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 0
    has_metric body_bytes 0
    finish "$collector"
}

@test "many bodies that are costly to unpack or parse leave it small" {
    serve
    for value in 0 '{}'; do
        { echo '[' && yes "$value," | tr -d '\n' | head -c 31M; } | gzip -1 >dense.gz
        upload_gives 413 dense.gz -H 'Content-Encoding: gzip'
        says "128 MiB once parsed"
    done
    run -0 curl -s -Z --parallel-immediate --no-progress-meter -o 'answer#1' -w '%{http_code}\n' \
        -H 'Content-Encoding: gzip' --data-binary @dense.gz "$url/v1/batches?[1-12]"
    same "$(grep -cxE '413|503' <<<"$output")" 12
    # Just within the limit, so it is parsed.
    { echo '[' && yes '{},' | head -n 470000 && echo '{}]'; } >dense
    upload_gives 400 dense
    peak_is_under 200
    upload_gives 200 "$batch"
}

@test "a thousand connections are cheap, and one more is told to come back" {
    ulimit -Sn 2048
    serve
    for _ in {1..1000}; do
        exec {fd}<>"/dev/tcp/127.0.0.1/$port"
    done
    upload_gives 429 "$batch"
    says_retry "limit of 1000 connections"
    gives 200 /healthz
    peak_is_under 100
    exec {fd}>&-
    eventually upload_gives 200 "$batch"
}

@test "a silent request and a dripping one get 408, and a silent connection is closed" {
    serve --idle-timeout 1
    connect
    silent=$fd
    connect 'POST /v1/batches HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{'
    stalled=$fd
    connect 'GET /v1/labels HTTP/1.1\r\nX-Long: '
    while printf x; do sleep 0.1; done >&"$fd" 2>/dev/null 3>&- &
    started+=("$!")
    same "$(cat <&"$silent")" ""
    [[ $(cat <&"$stalled") == "HTTP/1.1 408 "*"idle for the limit of 1"*--idle-timeout* ]]
    [[ $(cat <&"$fd") == "HTTP/1.1 408 "*"the limit of "*--idle-timeout* ]]
    has_metric body_bytes 0
    finish "$collector"
}

@test "queries wait their turn up to a bound, and uploads go on" {
    serve --max-queries 1
    for _ in {1..8}; do
        connect 'GET /v1/labels HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n'
        held+=("$fd")
    done
    eventually has_metric queries 8
    gives 429 /v1/experiments
    says_retry --max-queries
    upload_gives 200 "$batch"
    for fd in "${held[@]}"; do printf x >&"$fd"; done
    for fd in "${held[@]}"; do
        read -r -u "$fd" line
        [[ $line == *" 200 "* ]]
    done
    eventually has_metric queries 0
    finish "$collector"
}

@test "queries whose clients have gone are dropped, running or waiting, and block no reader" {
    serve --max-queries 2
    upload_gives 200 "$batch"
    # Any query of samples now runs for ever, so it ends only if it is interrupted.
    sql collector.db 'ALTER TABLE samples RENAME TO kept; CREATE VIEW samples AS SELECT * FROM kept
        WHERE (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)'
    local held=() route=/v1/view/diff
    local dropped="requests_total{route=\"$route\",code=\"499\",outcome=\"abandoned\"}"
    for count in {1..12}; do
        connect "GET $route?a=A&b=B HTTP/1.1\r\nHost: localhost\r\n\r\n"
        held+=("$fd")
        eventually has_metric queries "$count"
    done
    for fd in "${held[@]:2}"; do exec {fd}>&-; done
    TEST_PATIENCE=20 eventually has_metric "$dropped" 10
    eventually has_metric queries 2
    for fd in "${held[@]:0:2}"; do exec {fd}>&-; done
    eventually has_metric "$dropped" 12
    gives 200 /v1/labels
    run -1 grep interrupted collector.log
    finish "$collector"
}

@test "stalled uploads give their room to others, and only as much as those need" {
    serve --idle-timeout 600
    local held=()
    for _ in {1..6}; do
        connect 'POST /v1/batches HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8388608\r\n\r\n'
        head -c 8388607 /dev/zero >&"$fd"
        held+=("$fd")
        eventually has_metric body_bytes $((${#held[@]} * 8388607))
    done
    upload_gives 200 "$batch"
    run -0 cat <&"${held[0]}"
    [[ $output == *" 408 "*"others needed its room"* ]]
    has_metric body_bytes $((5 * 8388607))
    padded 20 | gzip -1 >20.gz
    upload_gives 200 20.gz -H 'Content-Encoding: gzip'
    has_metric body_bytes $((3 * 8388607))
    finish "$collector"
}

@test "while the store is busy, uploads beyond the bounds get 503, and none is lost" {
    serve
    padded 20 | gzip -1 >20.gz
    padded 30 | gzip -1 >30.gz
    lock_store
    curl -fs -H 'Content-Encoding: gzip' --data-binary @20.gz "$url/v1/batches" >first.json 3>&- {lock}>&- &
    first=$!
    eventually has_metric queued_bytes '2[0-9]*'
    upload_gives 503 20.gz -H 'Content-Encoding: gzip'
    says_retry "wait to be stored have reached the limit of 24 MiB"
    upload_gives 503 30.gz -H 'Content-Encoding: gzip'
    says_retry "bodies in hand have reached the limit of 48 MiB"
    exec {lock}>&-
    wait "$first"
    holds '.added == 2' first.json
    upload_gives 200 30.gz -H 'Content-Encoding: gzip'
    has_metric body_bytes 0
    finish "$collector"
}

@test "five hundred uploads can wait for the store at once, in little memory" {
    need_commands openssl
    make_certificate own
    export CURL_CA_BUNDLE=own-ca.pem
    serve --tls-cert own.pem --tls-key own.key
    jq -c '.frames = [range(400) | ["function_\(.)", "/src/service/file_\(.).c", ., "/bin/app", 0]] |
        .stacks = [range(128) as $n | {complete: true, frames: [range(30) | ($n * 7 + . * 11) % 400]}] |
        .processes[0].captures[0].samples = [range(128) | [., 1, "worker", ["A"], 1]]' "$batch" >wide.json
    gzip -k wide.json
    lock_store
    for half in 1 2; do
        curl -s -Z --parallel-immediate --parallel-max 250 -H 'Content-Encoding: gzip' \
            --data-binary @wide.json.gz "$url/v1/batches?[1-250]" >"$half.json" 2>/dev/null 3>&- {lock}>&- &
        senders+=("$!")
    done
    eventually has_metric queued_bytes $((500 * $(wc -c <wide.json)))
    exec {lock}>&-
    wait "${senders[@]}"
    same "$(jq -sc 'map(.added), map(.repeated) | add' 1.json 2.json | xargs)" "2 998"
    peak_is_under 200
}

@test "--retention drops old captures and keeps new ones" {
    serve --retention 1h
    jq '.processes[0].captures[1].time_us = (now | floor) * 1000000' "$batch" >mixed.json
    upload_gives 200 mixed.json
    finish "$collector"
    serve --retention 1h
    eventually has_rows collector.db 'SELECT 1 FROM (SELECT count(*) AS n FROM v_captures) WHERE n = 1'
    same "$(sql collector.db 'SELECT experiment FROM v_experiments')" B
}

@test "/healthz follows the store, and keeps its place to itself" {
    serve
    gives 200 /healthz --head
    mv collector.db moved.db
    gives 503 /healthz
    says_retry "the store is unavailable"
    run -1 grep collector.db answer
    mv moved.db collector.db
    gives 200 /healthz
    holds '.status == "ok"' answer
}

@test "/metrics counts what happened, and passes promtool" {
    serve
    upload_gives 200 "$batch"
    upload_gives 200 "$batch"
    upload_gives 400 /dev/null
    gives 404 '/no"where'
    has_metric captures_added_total 2
    has_metric captures_repeated_total 2
    has_metric 'requests_total{route="/v1/batches",code="200",outcome="ok"}' 2
    has_metric 'requests_total{route="/v1/batches",code="400",outcome="invalid"}' 1
    has_metric 'requests_total{route="other",code="404",outcome="not_found"}' 1
    has_metric 'request_duration_seconds_count{route="/v1/batches"}' 3
    need_tool prometheus/usr/bin/promtool
    gives 200 /metrics
    "$tool" check metrics <answer
}
