# shellcheck shell=bash
# shellcheck disable=SC2154 # bats' run sets its results
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

# within MIB CPU_SECONDS STATUS COMMAND...: under those caps, the command exits with that status. Its
# results go to the file `out`, and the rest to `err`. What it took is reported.
within() {
    local status=0
    CAP_MIB=$1 CAP_SECONDS=$2 env time -f '%U %S %M' -o took "${@:4}" >out 2>err || status=$?
    tail -n 1 took | awk -v command="${*:4}" \
        '{ printf "# %6.2f s %5d MiB  %s\n", $1 + $2, $3 / 1024, substr(command, 1, 80) }' >&3
    ((status == $3)) || same "status $status: $(head -c 1000 err)" "status $3"
}

# refuses STATUS REASON COMMAND...: at once, and in little memory.
refuses() {
    within 128 1 "$1" "${@:3}"
    warns "$2"
}

warns() {
    grep -qF -- "$1" err || same "$(head -c 1000 err)" "$1"
}

# extreme MODE [NUMBER...]: ends the last one, and starts tests/targets/extremes.c with $frame_bytes.
extreme() {
    [[ -z ${pid-} ]] || { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
    start "$(target extremes.c -DFRAME_BYTES="${frame_bytes-1}")" "$@"
}

letters() {
    head -c "$1" /dev/zero | tr '\0' x
}
