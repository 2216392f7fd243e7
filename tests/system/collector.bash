# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # tests read what is set here, and helpers.bash sets the rest
batch=$top/tests/fixtures/batch-v1.json
export no_proxy='*'

# serve OPTION...: starts a collector, and sets $url, $port and $collector.
serve() {
    local pid
    background collector pmprof-collector --listen 127.0.0.1:0 --db collector.db --changes-cpu 0 "$@"
    collector=$pid
    eventually grep -q listening collector.log
    url=$(grep -o 'https\?://[0-9.:]*' collector.log)
    port=${url##*:}
}

serve_with_tokens() {
    echo up-secret >upload.token
    echo read-secret >read.token
    serve --upload-token-file upload.token --read-token-file read.token "$@"
}

# reload PATTERN: sends SIGHUP, and waits until the log has the pattern.
reload() {
    : >collector.log
    kill -HUP "$collector"
    eventually grep -q "$1" collector.log
}

# gives STATUS PATH [CURL_OPTION...]: the answer goes to the files `answer` and `headers`.
gives() {
    same "$(curl -s -o answer -D headers -w '%{http_code}' "${@:3}" "$url$2")" "$1"
}

# upload_gives STATUS FILE [CURL_OPTION...]
upload_gives() {
    gives "$1" /v1/batches --data-binary "@$2" "${@:3}"
}

# says TEXT: the last refusal has it in its reason.
says() {
    holds ".error | contains(\"$1\")" answer
}

says_retry() {
    says "$1" && grep -q '^Retry-After: [1-9]' headers
}

# has_metric NAME VALUE: the name, without its prefix, and the value are patterns.
has_metric() {
    curl -fs "$url/metrics" | grep -x "pmprof_collector_$1 $2" >/dev/null
}

# connect [TEXT]: opens a connection as $fd, and sends the text, which may have escapes.
connect() {
    exec {fd}<>"/dev/tcp/127.0.0.1/$port"
    printf '%b' "${1-}" >&"$fd"
}

# lock_store: no upload can be stored until the descriptor $lock is closed.
lock_store() {
    mkfifo commands
    background lock sqlite3 -cmd '.timeout 10000' collector.db '.read commands'
    exec {lock}>commands
    printf 'BEGIN IMMEDIATE;\n.shell touch locked\n' >&"$lock"
    eventually test -e locked
}

# peak_is_under MEGABYTES: the sanitizers keep freed memory, so it always holds under them.
peak_is_under() {
    local peak
    peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$collector/status")
    echo "the peak is $peak KiB"
    [[ -n $PMPROF_SANITIZE ]] || ((peak * 1024 < $1 * 1000000))
}

# padded MEBIBYTES: the example batch, and that much space.
padded() {
    cat "$batch"
    head -c "$1M" /dev/zero | tr '\0' ' '
}

# make_certificate NAME [ADDRESS]: NAME.pem and NAME.key, signed by the new authority NAME-ca.pem.
make_certificate() {
    local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
    "${new[@]}" -subj "/CN=$1 authority" -keyout "$1-ca.key" -out "$1-ca.pem" 2>/dev/null
    "${new[@]}" -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" -CA "$1-ca.pem" -CAkey "$1-ca.key" \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:${2-127.0.0.1}" 2>/dev/null
}
