# shellcheck shell=bash
# shellcheck disable=SC2154 # whoever sources this sets $top
# The programs of tests/targets. Each is built once, under a name that depends on all that goes into it.

built=${PMPROF_TARGETS-$PMPROF_BUILD/test-targets}

# place_for WORDS FILE...
place_for() {
    echo "$built/$(cat "${@:2}" - <<<"$1" | cksum | tr -d ' ')"
}

# target SOURCE [FLAG...]: prints the path of a program in C or C++.
target() {
    local source=$top/tests/targets/$1 compiler=${TARGET_CC-cc} program
    shift
    [[ $source == *.cc ]] && compiler=c++
    # Debian's libgcc needs glibc for those.
    [[ $compiler-$HOSTTYPE != musl-gcc-aarch64 ]] || set -- "$@" -mno-outline-atomics
    program=$(place_for "$compiler $*" "$source" "$top"/{include,tests/targets,tests/targets/sweep}/*.h)/$(basename "${source%.*}")
    mkdir -p "${program%/*}"
    [[ -x $program ]] || {
        "$compiler" -O2 -g -pthread -I"$top/include" -o "$program.$BASHPID" "$source" "$@" &&
            mv "$program.$BASHPID" "$program"
    }
    echo "$program"
}

# java_classes SOURCE...: prints the directory of their classes.
java_classes() {
    local files=("${@/#/$top/tests/targets/java/}") directory
    directory=$(place_for javac "${files[@]}")
    [[ -d $directory ]] || {
        javac --release 11 -d "$directory.$BASHPID" "${files[@]}" && mv -T "$directory.$BASHPID" "$directory"
    }
    echo "$directory"
}

# go_program own|newest SOURCE [FLAG...]: prints its path. SOURCE is a file or a folder in runtimes.
go_program() {
    local go=go files program
    [[ $1 == own ]] || go=$PMPROF_TOOLS/go-newest/bin/go
    mapfile -t files < <(find "$top/tests/targets/runtimes/$2" -name '*.go' | LC_ALL=C sort)
    program=$(place_for "go $*" "${files[@]}")
    [[ -f $program ]] || {
        GOCACHE=${GOCACHE-$built/go-cache} GOPATH=$built/go GOFLAGS=-buildvcs=false GOPROXY=off CGO_ENABLED=1 CC=${TARGET_CC-cc} \
            "$go" build -o "$program.$BASHPID" "${@:3}" "${files[@]}" && mv "$program.$BASHPID" "$program"
    }
    echo "$program"
}
