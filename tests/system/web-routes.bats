#!/usr/bin/env bats
# shellcheck disable=SC2154 # the helpers set $url and $hostile
load helpers
load web

# get PATH [NAME=VALUE...]: the answer's body goes to the file `body`, and its status is printed.
get() {
    local term terms=()
    for term in "${@:2}"; do terms+=(--data-urlencode "$term"); done
    curl -sS --get "${terms[@]}" -D headers -o body -w '%{http_code}' "$url/$1"
}

# equals 'VIEW NAME=VALUE...' 'FORMAT...' COMMAND...: each download is the command's file.
equals() {
    local format terms
    read -ra terms <<<"$1"
    for format in $2; do
        same "$(get "v1/view/${terms[0]}" "${terms[@]:1}" "format=$format")" 200
        "${@:3}" --server "$url" -o "$(sed -n 's/.*filename="\(.*\)".*/\1/p' headers | tee name)" 2>/dev/null
        cmp body "$(cat name)"
    done
}

# draws KEY 'VIEW NAME=VALUE...' COMMAND...: the page gets the data of the command's HTML.
draws() {
    local terms
    read -ra terms <<<"$2"
    same "$(get "v1/view/${terms[0]}" "${terms[@]:1}")" 200
    "${@:3}" --server "$url" -o saved.html 2>/dev/null
    same "$(jq -S ".$1" body)" "$(sed -n 's|^<script type="application/json"[^>]*>\(.*\)</script>|\1|p' saved.html | jq -S .)"
}

# refuses TEXT VIEW NAME=VALUE...
refuses() {
    same "$(get "v1/view/$2" "${@:3}")" 400
    holds ".error | contains(\"$1\")" body
}

@test "the page's files are served, with a policy that allows only them" {
    start_collector
    same "$(get '')" 200
    grep -qi "^content-security-policy: default-src 'none'; script-src 'self'; style-src 'self';" headers
    mapfile -t files < <(grep -oP '(src|href)="\K[^"]*' body)
    same "${files[*]}" "icon.svg app.css app.js"
    for file in icon.svg:image/svg app.css:text/css app.js:text/javascript; do
        same "$(get "${file%:*}")" 200
        grep -qi "^content-type: ${file#*:}" headers
    done
}

@test "views and downloads equal what the commands write" {
    need_namespaces
    start_collector
    fill_collector 6
    formats='text json folded svg html pprof speedscope pt-pmp'
    equals 'profile select=B' "$formats" pmprof-report B
    equals 'profile select=cache-B type=heap' "$formats" pmprof-report cache-B --type heap
    equals 'profile type=wall group_by=thread since=1h' 'text json' pmprof-report --type wall --group-by thread
    equals 'profile select=B inverted=1' 'text folded svg' pmprof-report B --inverted
    equals 'profile top=1' text pmprof-report --top 1
    equals 'diff a=A b=B' 'text json svg html' pmprof-diff A B
    equals 'diff a=cache-A b=cache-B type=heap' 'text json' pmprof-diff cache-A cache-B --type heap
    for how in stable capture; do
        equals "diff a=A b=host=web-B type=wall normalize=$how" json pmprof-diff A host=web-B --type wall --normalize "$how"
    done
    equals 'memory top=3' 'text json html' pmprof-report --memory --top 3
    draws picture 'profile select=B' pmprof-report B
    draws picture 'diff a=A b=B' pmprof-diff A B
    draws charts 'memory select=B' pmprof-report B --memory

    same "$(get v1/view/experiments select=service=cache)" 200
    holds '.latest | keys == ["cache-A", "cache-B"]' body
    same "$(get v1/view/diff a=A b=host=web-B type=wall since=2020-01-02T03:04Z until=2120-01-01Z format=text caption=1)" 200
    grep -q 'filename="diff_host-web-B_against_A_20200102T030400Z_to_21200101T000000Z.txt"' headers
    same "$(head -1 body)" 'host=web-B against A. From 2020-01-02T03:04:00Z to 2120-01-01T00:00:00Z.'
    for format in json pprof speedscope; do
        same "$(get v1/view/profile select=B type=wall "format=$format" caption=1)" 200
        same "$(pmprof-report ./body --type wall --format folded)" "$(pmprof-report B --server "$url" --type wall --format "$format" | pmprof-report - --type wall --format folded)"
    done

    same "$(get v1/view/diff a=A "b=experiment=$hostile")" 200
    holds '.empty == {side: 1, captures: 2}' body
    same "$(get v1/view/diff a=A b=B until=1h)" 200
    holds '.empty == {side: 0, captures: 0}' body
    same "$(get v1/view/profile $'select=\xff' type=wall)" 200
    holds '.empty.captures == 0' body
    finish "$collector"
}

@test "a wrong question gets its reason" {
    start_collector
    refuses 'two experiments' diff a=A
    refuses 'is not a selector' diff a=A b=x=
    refuses 'is not a selector' diff a=x= b=y=
    refuses 'is not a selector' memory select=
    refuses 'one of share, stable, capture' diff a=A b=B normalize=x
    refuses 'one of text, json, svg, html' diff a=A b=B format=pprof
    refuses 'one of text, folded, svg, html' profile inverted=1 format=json
    refuses 'is not a time' profile since=soon
    refuses 'earlier than' profile since=1h until=2h
    refuses 'no threads' profile type=heap group_by=thread
    refuses 'top must be' memory top=201
    refuses 'top must be' profile top=0
    refuses 'has nothing' profile format=svg
    refuses 'has nothing' memory format=text
    finish "$collector"
}

@test "with a read token, the page is open and its views are not" {
    echo reader-0123456789abcdef >read.token
    background collector pmprof-collector --listen 127.0.0.1:0 --db own.db --read-token-file read.token
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
    for path in '' app.js app.css icon.svg; do same "$(get "$path")" 200; done
    for view in profile diff memory experiments; do same "$(get "v1/view/$view")" 401; done
}
