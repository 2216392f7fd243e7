#!/usr/bin/env bats
# shellcheck disable=SC2154 # the helpers set $url and $pid
load helpers
load web

@test "in a browser: the page of a fleet" {
    need_namespaces
    need_commands chromium node
    start_collector
    fill_collector 20
    url=$url in_browser app
    url=$url in_browser app_choices
}

@test "in a browser: the empty page's command" {
    start_collector
    start "$(target threads.c)" idle
    url=$url pid=$pid in_browser app_empty
}

@test "in a browser: a token, and the store of a running daemon" {
    echo reader-0123456789abcdef >read.token
    echo uploader-0123456789abcdef >upload.token
    background collector pmprof-collector --listen 127.0.0.1:0 --db own.db \
        --read-token-file read.token --upload-token-file upload.token
    eventually grep -q listening collector.log
    start "$(target threads.c)" idle
    url=$(grep -o 'http://[0-9.:]*' collector.log) pid=$pid in_browser app_live
}
