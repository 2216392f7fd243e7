# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid, $wall and $peak
# Reading saved backtraces, beside pt-pmp.

# copies COUNT FILE
copies() {
    local count
    for ((count = $1; count > 0; count--)); do echo "$2"; done | xargs cat
}

# import_of COMMAND COPIES: GDB runs the command on each thread of the service.
import_of() {
    local small own
    start service
    gdb -nx -batch -p "$pid" -ex "thread apply all $1" >one.txt 2>&1
    finish
    copies $(($2 / 10)) one.txt >small.txt
    copies "$2" one.txt >large.txt
    repeat 5 pmprof-report small.txt --format pt-pmp
    small=$wall
    repeat 5 pmprof-report large.txt --format pt-pmp
    own=$wall
    row "$2 dumps by '$1', $(du -m large.txt | cut -f 1) MiB" "$wall" "s; peak $((peak / 1024)) MiB"
    verdict "  threads counted" "$(awk '{ sum += $1 } END { print sum }' output)" \
        "== $(grep -c '^Thread' large.txt)"
    verdict "  ten times the data, times the time" "$(calc "$own / $small")" "<= 12"
    repeat 3 pt-pmp large.txt
    row "pt-pmp" "$wall" "s; peak $((peak / 1024)) MiB"
    verdict "  times as fast" "$(calc "$wall / $own")" ">= 5"
}

bench_import() {
    import_of bt 500
    import_of 'bt full' 300
}
