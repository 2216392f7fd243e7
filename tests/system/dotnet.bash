# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # tests read what is set here, and helpers.bash sets $top and $tool

# dotnet_target SOURCE: builds a C# file of tests/targets once, and sets $assembly.
dotnet_target() {
    local source=$top/tests/targets/$1 build=$top/tests/targets/runtimes/dotnet-build directory
    need_tool dotnet
    directory=${PMPROF_TARGETS-$PMPROF_BUILD/test-targets}/$(cat "$source" "$build" | cksum | tr -d ' ')
    assembly=$directory/$(basename "$source" .cs).dll
    [[ -e $assembly ]] || {
        "$build" "$PMPROF_TOOLS" "$source" "$directory.$BASHPID"
        mv -T "$directory.$BASHPID" "$directory" || [[ -e $assembly ]]
    }
}

# dotnet_runtime NAME: sets $dotnet to the host of dotnet (the newest), dotnet-8 or dotnet-6.
dotnet_runtime() {
    need_tool "$1"
    dotnet=$tool/lib/dotnet/dotnet
}

# start_dotnet RUNTIME SOURCE [ARGUMENT...]: as start. DOTNET_gcServer=1 and the like may precede it.
start_dotnet() {
    dotnet_target "$2"
    dotnet_runtime "$1"
    TMPDIR=$BATS_TEST_TMPDIR start "$dotnet" "$assembly" "${@:3}"
}
