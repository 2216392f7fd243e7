# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $wall and $peak, and scripts/common.sh $top
# How long a large diff's page takes to write, to open and to answer.

bench_pictures() {
    local action milliseconds
    [[ -d $top/node_modules ]] || die "this benchmark needs what scripts/check --all installs"
    simulate page.db 1 functions=5000 stacks=100000 hosts=20 threads=16 captures=3125 >/dev/null
    repeat 3 pmprof-diff A B --db page.db -o page.html
    row "writing the page" "$wall" "s; peak $((peak / 1024)) MiB; $(($(stat -c %s page.html) / 1024)) KiB"
    node "$top/tests/bench/page.js" page.html >actions
    while read -r milliseconds action; do
        row "$action" "$milliseconds" ms
    done <actions
}
