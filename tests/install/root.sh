# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/common.sh comes first
# Fresh roots of this machine's own distribution, from the mirrors and proxy that its apt uses.

cache=$top/build/check-install

# The distribution's own lines of sources.list, its release's main component first.
distribution_sources() {
    local origin
    for origin in Debian Ubuntu; do
        # shellcheck disable=SC2016 # they are apt's variables
        apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
            'Identifier: Packages' "Origin: $origin"
    done | sort -u
}

make_base_root() {
    local suite mirror proxy=${http_proxy-}
    [[ -d $cache/base ]] && return
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    quietly apt-get update || say "apt-get update failed; going on with the old lists"
    mirror=$(distribution_sources | awk -v suite="$suite" '$3 == suite && !found++ { print $2 }')
    [[ -n $mirror ]] || die "apt has no mirror of $suite"
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    say "Making a root of $suite with debootstrap"
    mkdir -p "$cache/debs"
    # What debootstrap mounts ends with this namespace.
    quietly env http_proxy="$proxy" unshare --mount --pid --fork --kill-child \
        debootstrap --variant=minbase --include=sudo,ca-certificates --cache-dir="$cache/debs" \
        "$suite" "$work/base" "$mirror"
    useradd --prefix "$work/base" --create-home --shell /bin/bash user
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$work/base/etc/sudoers.d/user"
    echo force-unsafe-io >"$work/base/etc/dpkg/dpkg.cfg.d/unsafe-io"
    mv -T "$work/base" "$cache/base"
}

give_network() {
    distribution_sources >"$1/etc/apt/sources.list"
    {
        apt-config dump | grep -i '^Acquire::https\?::Proxy' || true
        [[ -z ${http_proxy-} ]] || echo "Acquire::http::Proxy \"$http_proxy\";"
        echo 'Acquire::Languages "none";'
    } >"$1/etc/apt/apt.conf.d/network"
    cp --dereference --remove-destination /etc/{resolv.conf,hosts} "$1/etc"
}

# enter_root ROOT GIVEN USER COMMAND...: for the first process of new PID and mount namespaces.
# The kernel refuses user namespaces after a chroot, and the tests need them.
enter_root() {
    local device
    mount --bind "$1" "$1"
    cd "$1" || return
    mkdir given old
    mount --bind "$2" given
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount -t tmpfs -o mode=755 dev dev
    for device in null zero full random urandom tty; do cp -a "/dev/$device" dev; done
    mkdir -m 1777 dev/{pts,shm}
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    ln -s pts/ptmx /proc/self/fd dev
    ln -s fd/0 dev/stdin && ln -s fd/1 dev/stdout && ln -s fd/2 dev/stderr
    pivot_root . old
    hash -r
    umount --lazy old
    # This shell stays, to reap orphans.
    runuser --login "$3" --command "${*:4}" || return
}

# with_root ROOT GIVEN USER COMMAND...: copies the base to ROOT, runs the command there, and removes it.
with_root() {
    local archives=$1/var/cache/apt/archives status=0
    cp -a "$cache/base" "$1"
    give_network "$1"
    cp --link --force "$cache"/debs/*.deb "$archives"
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin unshare --mount --pid --fork --kill-child \
        bash -ec "$(declare -f enter_root); enter_root \"\$@\"" - "$@" </dev/null || status=$?
    find "$archives" -name '*.deb' -links 1 -exec mv -t "$cache/debs" {} +
    rm -rf --one-file-system "$1"
    return "$status"
}
