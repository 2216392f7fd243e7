# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $cpu, and scripts/common.sh $top
# The census of a million managed objects, beside the runtime's createdump.

# longest_gap COMMAND...: the longest time for which the target says that it did not run meanwhile.
longest_gap() {
    local seen
    seen=$(wc -l <target.log)
    "$@" >output 2>errors
    sleep 0.2
    tail -n +$((seen + 1)) target.log | sed -n 's/^gap //p' | jq -s 'max // 0'
}

bench_dotnet() {
    local count=1000000 root=$tools/dotnet/lib/dotnet ours theirs
    [[ -x $root/dotnet ]] || die "this needs the .NET that scripts/check --all installs"
    "$top/tests/targets/runtimes/dotnet-build" "$tools" "$top/tests/targets/dotnet/hoard.cs" built
    ln -sf "$root/dotnet" dotnet
    TMPDIR=$PWD start dotnet built/hoard.dll "$count" pause
    ours=$(for _ in 1 2 3 4 5; do longest_gap pmprof-heap types --pid "$pid"; done | median)
    theirs=$(for _ in 1 2 3 4 5; do
        longest_gap "$root"/shared/Microsoft.NETCore.App/*/createdump -f dump "$pid"
        rm dump
    done | median)
    row "types stops the target for" "$ours" s
    row "createdump stops it for" "$theirs" s
    verdict "  the first over the second" "$(calc "$ours / $theirs")" "< 1"
    repeat 3 pmprof-heap types --pid "$pid" --format json
    verdict "arrays counted" "$(jq '.types[0].count' output)" ">= $count"
    row "types, CPU seconds" "$cpu"
    kill "$pid"
}
