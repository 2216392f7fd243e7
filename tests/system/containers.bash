# shellcheck shell=bash
# shellcheck disable=SC2034 # tests read what is set here
# Real containers, run by runc from root file systems that are put together here.
# shellcheck source=tests/system/helpers.bash
. "${BASH_SOURCE[0]%/*}/helpers.bash"

# Containers' cgroups are the machine's, so their names must not clash.
unique=t$RANDOM$RANDOM

profile=/usr/share/containers/seccomp.json

runc() {
    command runc --root "$BATS_TEST_TMPDIR/runc" "$@"
}

clean_up() {
    local id
    [[ ! -d runc ]] || for id in $(runc list -q); do runc delete --force "$id"; done
    ! mountpoint -q overlay || umount overlay
}

# root_with DIRECTORY PROGRAM [FILE...]: the program is /app, and the other files keep their paths.
root_with() {
    need_root
    need_commands runc
    mkdir -p "$1"/{proc,dev,tmp}
    chmod 777 "$1/tmp"
    cp "$2" "$1/app"
    (($# < 3)) || cp -L --parents "${@:3}" "$1"
}

static_root() {
    root_with "$1" "$(target threads.c -static)"
}

glibc_files=("$glibc_loader" "/lib/$HOSTTYPE-linux-gnu/libc.so.6")

# Has the host's /usr, and so its GDB and pmprof's libraries, with the mount in $host_usr.
full_root() {
    root_with "$1" "$(target threads.c)"
    ln -s usr/{bin,lib,lib64} "$1"
}
host_usr='.mounts += [{destination: "/usr", source: "/usr", options: ["rbind", "ro"]}]'

# bundle NAME ROOT CHANGE [ARGUMENT...]: CHANGE is a jq filter for the configuration.
bundle() {
    mkdir -p "bundles/$1"
    jq -n --arg root "$(realpath "$2")" --arg name "$1" --args '{
        ociVersion: "1.0.2", root: {path: $root}, hostname: "box",
        process: {args: (["/app"] + $ARGS.positional), cwd: "/", env: ["PMPROF_EXPERIMENT=" + $name],
                  user: {uid: 1234, gid: 1234}},
        mounts: [{destination: "/proc", type: "proc"}, {destination: "/dev", type: "tmpfs"}],
        linux: {namespaces: [{type: ("pid", "mount", "uts", "ipc", "network")}]}
    } | '"$3" "${@:4}" >"bundles/$1/config.json"
}

# container NAME ROOT CHANGE [ARGUMENT...]: sets $id and $pid. Its experiment is its name.
container() {
    bundle "$@"
    id=$1-$unique
    : >"$1.log"
    runc run --detach --bundle "bundles/$1" "$id" </dev/null >>"$1.log" 2>&1 3>&-
    eventually grep -q ready "$1.log"
    pid=$(runc state "$id" | jq .pid)
}

# with_only CAPABILITY,... COMMAND...: as root, but with no other capability.
with_only() {
    setpriv --bounding-set "-all,+${1//,/,+}" --inh-caps -all "${@:2}"
}
