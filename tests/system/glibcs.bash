# shellcheck shell=bash
# shellcheck disable=SC2154 # helpers.bash sets $tool
# The same test program on many versions of glibc. Source it after helpers.bash.

# What scripts/check --all installs: conda-forge's builds, then those of Debian's later suites.
glibcs=(2.17 2.28 2.34 2.39 trixie sid)
[[ $HOSTTYPE == x86_64 ]] || glibcs=(trixie)

glibc_directory() {
    case $1 in
    2.*) echo "glibc-$1/x86_64-conda-linux-gnu/sysroot/lib64" ;;
    *) echo "glibc-$1/usr/lib/$HOSTTYPE-linux-gnu" ;;
    esac
}

# glibc_target GLIBC SOURCE [FLAG...]: as `target`, for a program that runs on that glibc.
# The host's libstdc++ needs a glibc as new as the host's.
glibc_target() {
    local libraries flags=()
    libraries=$PMPROF_TOOLS/$(glibc_directory "$1")
    [[ $1 != 2.* ]] || flags=(--sysroot="${libraries%/*}" {-B,-L}"${libraries%/*}/usr/lib64")
    target "${@:2}" "${flags[@]}" -Wl,--disable-new-dtags,-rpath,"$libraries" \
        -Wl,--dynamic-linker,"$libraries/${glibc_loader##*/}"
}

# on_each_glibc CHECK SOURCE [ARGUMENT...]: starts the program on each glibc in turn, and runs the
# command CHECK with $pid and $glibc set.
on_each_glibc() {
    local glibc
    for glibc in "${glibcs[@]}"; do
        need_tool "$(glibc_directory "$glibc")"
        echo "on glibc $glibc"
        start "$(glibc_target "$glibc" "$2")" "${@:3}"
        grep -q "/glibc-$glibc/.*/libc[.-]" "/proc/$pid/maps"
        "$1"
    done
}
