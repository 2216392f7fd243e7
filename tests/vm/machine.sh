# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/common.sh sets $top and $tools
# A Debian system for qemu: its packages, its disks, and a build for it. No package's script is run.

guest_packages=(apparmor base-files bash bats binutils bsdutils coreutils curl dash diffutils elfutils findutils g++ gdb grep gzip hostname
    iproute2 jq kmod libc-bin libc6-dbg libcmocka-dev libjemalloc-dev libtcmalloc-minimal4 libxml2-utils mawk mount musl-tools openssl procps
    python3 runc sed sqlite3 strace tar util-linux xz-utils)
declare -A own_packages=([amd64]='apt dbus systemd' [arm64]='debhelper libpython3.11 openjdk-17-jre-headless')

# unpack_into ROOT FILE.deb: and enters it in that root's database of packages.
unpack_into() {
    local database=$1/var/lib/dpkg name part
    mkdir -p "$database/info"
    echo 1 >"$database/info/format"
    # shellcheck disable=SC2016 # they are dpkg's variables
    name=$(dpkg-deb --show --showformat '${binary:Package}' "$2")
    [[ $(dpkg-deb --field "$2" Multi-Arch) == same ]] || name=${name%:*}
    dpkg-deb --fsys-tarfile "$2" | tar -xv --keep-directory-symlink -C "$1" |
        sed 's|^\.||; s|/$||; s|^$|/.|' >"$database/info/$name.list"
    for part in shlibs symbols; do
        dpkg-deb --info "$2" "$part" >"$database/info/$name.$part" 2>/dev/null || rm "$database/info/$name.$part"
    done
    { dpkg-deb --field "$2" && printf 'Status: install ok installed\n\n'; } >>"$database/status"
}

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
    for package in "$state"/archives/*.deb; do unpack_into "$state/root" "$package"; done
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

# make_runtimes: sets $runtimes, a directory beside which is its image. That has for arm64 what the tests find
# in build/tools on the host. Debian trixie's programs use pointer authentication, and each gets its own loader.
make_runtimes() {
    local trixie=/opt/tools/glibc-trixie version program
    runtimes=$tools/runtimes-arm64
    [[ -f $runtimes.img ]] && return
    rm -rf "$runtimes"
    mkdir -p "$runtimes"/java-{17,21,25}/lib
    fetch_packages arm64 trixie "$runtimes/glibc-trixie" nodejs openjdk-{21,25}-jre-headless
    for program in "$runtimes"/glibc-trixie/usr/{bin/node,lib/jvm/java-2?-openjdk-arm64/bin/java}; do
        patchelf --set-interpreter "$trixie/usr/lib/ld-linux-aarch64.so.1" "$program"
        patchelf --force-rpath --set-rpath "\$ORIGIN/../lib:$trixie/usr/lib/aarch64-linux-gnu" "$program"
    done
    ln -s glibc-trixie/usr "$runtimes/node-20"
    ln -s /usr/lib/jvm/java-17-openjdk-arm64 "$runtimes/java-17/lib/jvm"
    for version in 21 25; do
        ln -s "$trixie/usr/lib/jvm/java-$version-openjdk-arm64" "$runtimes/java-$version/lib/jvm"
    done
    for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
        tools=$runtimes from_conda_forge "python-$version" --platform linux-aarch64 --no-pyc "python=$version"
    done
    make_disk "$runtimes" "$runtimes.part" 4G
    mv "$runtimes.part" "$runtimes.img"
}

# make_system ARCHITECTURE: sets $system, a directory beside which is its image.
make_system() {
    local own
    system=$tools/system-$1
    [[ -f $system.img ]] && return
    rm -rf "$system"
    read -ra own <<<"${own_packages[$1]}"
    fetch_packages "$1" "$(own_suite)" "$system" "${guest_packages[@]}" "${own[@]}" "${build_packages[@]}"
    ln -sf gcc "$system/usr/bin/cc"
    ln -sf g++ "$system/usr/bin/c++"
    ln -sf mawk "$system/usr/bin/awk"
    mkdir -p "$system"/{proc,sys,dev,tmp,run,mnt,var/lib/dpkg/updates}
    printf 'root:x:0:\nnogroup:x:65534:\n' >"$system/etc/group"
    printf 'root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n' >"$system/etc/passwd"
    printf '#!/bin/sh\nmount -t devtmpfs dev /dev && mount -t ext4 /dev/nvme0n2 /mnt && exec /mnt/tests/vm/init\n' >"$system/init"
    chmod +x "$system/init"
    make_disk "$system" "$system.part" 4G
    mv "$system.part" "$system.img"
}

# cross ARCHITECTURE COMMAND...: runs it with the variables that make configure build against $system.
cross() {
    local triplet
    triplet=$(dpkg-architecture -a "$1" -q DEB_HOST_GNU_TYPE 2>/dev/null)
    local headers="-isystem $system/usr/include -isystem $system/usr/include/$triplet"
    PKG_CONFIG=pkg-config PKG_CONFIG_SYSROOT_DIR=$system \
        PKG_CONFIG_LIBDIR=$system/usr/lib/$triplet/pkgconfig:$system/usr/share/pkgconfig \
        CC="$triplet-gcc --sysroot=$system $headers -L$system/usr/lib/$triplet -Wl,-rpath-link,$system/usr/lib/$triplet" "${@:2}"
}

# compile_package ARCHITECTURE DIRECTORY: leaves there the sources, as debian/rules build leaves them.
compile_package() {
    install_packages debhelper
    say "Compiling the packages"
    mkdir "$2"
    make_tarball "$top" "$2"
    tar -xf "$2"/pmprof-*.tar.gz -C "$2" --strip-components 1
    (cd "$2" && DEB_BUILD_OPTIONS=parallel=$(nproc) cross "$1" quietly dpkg-architecture -a "$1" -c debian/rules build)
}

# build_64k_kernel DIRECTORY: from Debian's sources, as DIRECTORY/boot/vmlinuz-64k.
build_64k_kernel() {
    local make=(make -C "$1.source" -j "$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
    [[ -d $1 ]] && return
    install_packages linux-source flex bison bc
    say "Building a kernel with pages of 64 KiB"
    mkdir -p "$1.source"
    tar -xf /usr/src/linux-source-*.tar.xz -C "$1.source" --strip-components 1
    quietly "${make[@]}" KCONFIG_ALLCONFIG="$top/tests/vm/64k.config" allnoconfig
    quietly "${make[@]}" Image
    install -D "$1.source/arch/arm64/boot/Image" "$1/boot/vmlinuz-64k"
    rm -r "$1.source"
}

# get_kernel ARCHITECTURE KERNEL: into build/tools/kernel-ARCHITECTURE-KERNEL.
get_kernel() {
    if [[ $1-$2 == arm64-64k ]]; then
        build_64k_kernel "$tools/kernel-$1-$2"
    else
        fetch_packages "$1" "$2" "$tools/kernel-$1-$2" "linux-image-cloud-$1"
    fi
}

# precompile DIRECTORY: puts there the arm64 tests' programs in Go and Java, which would take the guest too long.
precompile() (
    export PMPROF_TARGETS=$1 PMPROF_TOOLS=$tools GOARCH=arm64 GOCACHE=$tools/go-cache TARGET_CC="aarch64-linux-gnu-gcc --sysroot=$system"
    # shellcheck source=tests/system/programs.bash
    . "$top/tests/system/programs.bash"
    install_packages golang-go:go default-jdk-headless:javac
    from_conda_forge go-newest go-nocgo
    java_classes {Scenes,Churn}.java
    java_classes Monitors.java
    for flags in -ldflags=-X=a.b=c -ldflags=-s '-ldflags=-s -buildmode=pie'; do
        # shellcheck disable=SC2086 # the flags are words
        go_program own work.go $flags
    done
    go_program own switches
    go_program newest switches
    go_program own switches -buildmode=pie -ldflags=-s
    go_program own switches -buildmode=c-shared
)
