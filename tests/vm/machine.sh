# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/common.sh sets $top and $tools
# A Debian system for qemu: its packages, its disks, and a build for it. No package's script is run.

guest_packages=(apparmor base-files bash bats binutils coreutils curl dash diffutils findutils g++ gcc gdb grep gzip hostname iproute2 jq kmod
    libc-bin libc6-dbg libjemalloc-dev libxml2-utils mawk mount procps python3 sed sqlite3 strace util-linux xz-utils)

# fetch_packages ARCHITECTURE SUITE DIRECTORY PACKAGE...: unpacks them there, with all that they depend on.
fetch_packages() {
    local state=$3.apt options package link
    [[ -d $3 ]] && return
    say "Fetching ${3##*/}"
    prepare_apt "$state" "$2"
    options=("${apt_options[@]}" -o APT::Architecture="$1" -o APT::Architectures="$1" -o Dir::State::status="$state/status")
    : >"$state/status"
    quietly apt-get "${options[@]}" update
    quietly apt-get "${options[@]}" install --download-only --yes --no-install-recommends "${@:4}"
    mkdir -p "$state"/root/usr/{bin,sbin,lib,lib64}
    ln -s usr/{bin,sbin,lib,lib64} "$state/root"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$state/root"
    done
    # The cross compiler would follow these into this machine's own files.
    find "$state/root/usr" -type l -lname '/*' -name '*.so' | while read -r link; do
        ln -sfr "$state/root$(readlink "$link")" "$link"
    done
    mv "$state/root" "$3"
    rm -r "$state"
}

# make_disk DIRECTORY IMAGE SIZE
make_disk() {
    rm -f "$2"
    quietly env PATH="$PATH:/usr/sbin" mkfs.ext4 -O ^has_journal,^metadata_csum_seed -d "$1" "$2" "$3"
}

# make_system ARCHITECTURE: sets $system, a directory beside which is its image.
make_system() {
    local package libraries=()
    system=$tools/system-$1
    for package in "${build_packages[@]}"; do
        [[ $package != *-dev ]] || libraries+=("$package")
    done
    fetch_packages "$1" "$(own_suite)" "$system" "${guest_packages[@]}" "${libraries[@]}" libcmocka-dev
    [[ -f $system.img ]] && return
    ln -sf gcc "$system/usr/bin/cc"
    ln -sf g++ "$system/usr/bin/c++"
    ln -sf mawk "$system/usr/bin/awk"
    mkdir -p "$system"/{proc,sys,dev,tmp,run,mnt}
    printf 'root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n' >"$system/etc/passwd"
    printf '#!/bin/sh\nmount -t devtmpfs dev /dev && mount -t ext4 /dev/nvme0n2 /mnt && exec /mnt/tests/vm/init\n' >"$system/init"
    chmod +x "$system/init"
    make_disk "$system" "$system.part" 3G
    mv "$system.part" "$system.img"
}

# build_for ARCHITECTURE: builds the programs in build/vm-ARCHITECTURE, against $system.
build_for() {
    local triplet
    triplet=$(dpkg-architecture -a "$1" -q DEB_HOST_GNU_TYPE 2>/dev/null)
    PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$system/usr/lib/$triplet/pkgconfig:$system/usr/share/pkgconfig \
        build "vm-$1" --enable-werror --host="$triplet" PKG_CONFIG=pkg-config CC="$triplet-gcc --sysroot=$system" \
        CPPFLAGS="-isystem $system/usr/include -isystem $system/usr/include/$triplet" \
        LDFLAGS="-L$system/usr/lib/$triplet -Wl,-rpath-link,$system/usr/lib/$triplet"
}
