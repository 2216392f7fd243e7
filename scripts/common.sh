# shellcheck shell=bash
# What the scripts share: installing packages, and building.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$top/build/tools

# shellcheck disable=SC2034 # used by the scripts that source this
build_packages=(gcc libc6-dev make autoconf automake pkg-config libglib2.0-dev libjansson-dev
    libsqlite3-dev zlib1g-dev libdw-dev libelf-dev libiberty-dev libcurl4-openssl-dev
    liblzma-dev libmicrohttpd-dev libgnutls28-dev libprotobuf-c-dev protobuf-c-compiler
    libseccomp-dev)

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local log status=0
    log=$(mktemp)
    "$@" >"$log" 2>&1 || status=$?
    ((status == 0)) || cat "$log" >&2
    rm -f "$log"
    return "$status"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    # Any flavour of libcurl's headers will do, and installing one would remove another.
    [[ $1 == libcurl4-openssl-dev ]] && pkg-config --exists libcurl 2>/dev/null && return
    [[ $1 == *:* ]] && command -v "${1#*:}" >/dev/null && return
    dpkg-query -W -f '${Status}\n' "${1%:*}" 2>/dev/null | grep -q 'ok installed'
}

# Each argument is PACKAGE, or PACKAGE:COMMAND where that command from elsewhere will do.
# No package that is asked for starts a service; NEEDRESTART_SUSPEND keeps Ubuntu from restarting any.
install_packages() {
    command -v apt-get >/dev/null ||
        die "this needs Debian or Ubuntu; CONTRIBUTING.md says how to build elsewhere"
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("${package%:*}")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing ${missing[*]}"
    ((EUID == 0)) || sudo true || die "installing packages needs root or sudo"
    quietly as_root apt-get update || say "apt-get update failed; going on with the old lists"
    quietly as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}"
}

# unpack_package PACKAGE NAME: into build/tools/NAME, for one that would start a service or conflict.
unpack_package() {
    [[ -d $tools/$2 ]] && return
    say "Fetching $1"
    mkdir -p "$tools"
    (cd "$tools" && { quietly apt-get download "$1" ||
        { quietly as_root apt-get update && quietly apt-get download "$1"; }; } &&
        dpkg -x "$1"_*.deb "$2.part" && mv "$2.part" "$2" && rm "$1"_*.deb)
}

# from_conda_forge NAME PACKAGE...
from_conda_forge() {
    local prefix=$tools/$1 installer
    shift
    [[ -d $prefix/conda-meta ]] && return
    installer=$(command -v micromamba mamba conda | head -n 1) || true
    [[ -n $installer ]] || die "this takes $* from conda-forge; install micromamba or conda"
    say "Installing $* from conda-forge"
    quietly "$installer" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

own_suite() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# prepare_apt DIRECTORY SUITE: sets $apt_options, with which apt keeps its state there and has only
# that suite of Debian, from the mirror that it already uses.
prepare_apt() {
    local mirror
    quietly as_root apt-get update
    # shellcheck disable=SC2016 # it is apt's variable
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    mkdir -p "$1"/{lists,archives}/partial
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$1/sources.list"
    # shellcheck disable=SC2034 # for the caller
    apt_options=(-o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Lists="$1/lists" -o Dir::Cache="$1" -o Acquire::Languages=none -o Debug::NoLocking=1)
}

fetch_clickhouse() {
    install_packages clickhouse-common
    unpack_package clickhouse-server clickhouse
}

# build NAME [CONFIGURE_OPTION...]: builds the programs in build/NAME.
build() {
    local directory=$top/build/$1
    shift
    say "Building in ${directory#"$top"/}"
    [[ -x $top/configure ]] || quietly autoreconf --install "$top"
    mkdir -p "$directory"
    [[ -f $directory/Makefile ]] || (cd "$directory" && quietly ../../configure "$@")
    quietly make -C "$directory" -j "$(nproc)"
}

# make_tarball SOURCES DIRECTORY: leaves the tarball of make dist in DIRECTORY. It compiles nothing.
make_tarball() {
    local scratch
    mkdir -p "$1/build"
    # Automake takes no space in the path to the sources, so that path is relative.
    scratch=$(mktemp -d "$1/build/dist.XXXXXX")
    [[ -x $1/configure ]] || quietly autoreconf --install "$1"
    (cd "$scratch" && quietly ../../configure && quietly make dist)
    mv "$scratch"/pmprof-*.tar.gz "$2"
    rm -r "$scratch"
}
