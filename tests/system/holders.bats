#!/usr/bin/env bats
# What holds a type (pmprof-heap why TYPE), and which types grew (pmprof-diff).
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/dotnet.bash"

why() {
    run -0 --separate-stderr pmprof-heap why "$1" --pid "$pid" --max-pause 1m --format json
}

# groups TYPE LINE...: each group is "COUNT ROOT: STEP...", with a step's repeats in braces.
groups() {
    why "$1"
    shift
    holds '.count == ([.groups[], .unreachable | .count] | add) and .bytes == ([.groups[], .unreachable | .bytes] | add)'
    same "$(jq -r '.groups[] | "\(.count) \(.root.name): " + (.path | map(.type +
        if .repeats == [] then "" else "{\(.repeats | map(.type) | unique | join(" "))}" end) | join(" "))' <<<"$output")" \
        "$(printf '%s\n' "$@")"
}

# Makes a.json and b.json.
save_twice() {
    start "$(target census/holders.cc)"
    pmprof-heap types --pid "$pid" -o a.json
    kill -USR1 "$pid"
    eventually grep -q changed target.log
    pmprof-heap types --pid "$pid" -o b.json
}

@test "why TYPE groups by root and chain, the largest first, and counts the unreachable" {
    start "$(target census/holders.cc)"
    groups Slot '5000 global table in holders: Slot'
    groups Face '700 global faces in holders: untyped-8200 Face' '3 global few in holders: Face'
    holds '.heap == "malloc" and .unreachable.count == 20 and .groups[0].bytes >= 700 * 24'
    local held lost
    held=$(jq -r '.groups[1].example.address' <<<"$output")
    lost=$(jq -r .unreachable.example.address <<<"$output")
    why "${held#0x}"
    holds '.root.name | startswith("global few")'
    why "$lost"
    holds '.reachable == false'
    run -0 pmprof-heap why Face --pid "$pid" --top 1
    [[ $output == *"700 blocks, 16."?" KiB (96."?"%)"*"and 72 B in 1 more group (--top)"*"20 blocks"*leaked* ]]
}

@test "lists and trees fold into one group, and mere nesting does not fold" {
    start "$(target census/holders.cc)"
    groups Tree '1000 global tree in holders: Tree{Tree}'
    groups Folder '1000 global folder in holders: Folder{Folder untyped-24}'
    groups Listed '100 global listed in holders: untyped-24{untyped-24} Listed'
    groups Load '3000 global mixed in holders: Mixed<2>{Mixed<0> Mixed<1> Mixed<2>} Load'
    groups Add '1 global shelf in holders: Shelf Box Shelf Add'
    holds '[.groups[0].path[].offset] == [null, 8, 8, 8]'
}

@test "a chain of a million nodes is one group, and so is a table without symbols" {
    start "$(target census/holders.cc -s)" 1000000
    why Link
    holds '[.groups[] | .count, (.path | length)] == [1000000, 1]'
    start "$(target census/holders.cc -s)"
    why Slot
    holds '[.groups[].count] == [5000] and (.groups[0].root.name | test("^global at holders.*after it$"))'
}

@test "why takes a size or a part of a name, and an address stays one" {
    start "$(target census/holders.cc)"
    groups 8200 '1 global faces in holders: untyped-8200'
    why fold
    holds '.type == "Folder"'
    for address in 0xFace 55d0c0a01230 550000001230; do
        run -1 pmprof-heap why "$address" --pid "$pid"
        [[ $output == *"no block in use holds 0x"* ]]
    done
    run -1 pmprof-heap why Cafe --pid "$pid"
    [[ $output == *"nothing has the type 'Cafe'"* ]]
    run -2 pmprof-heap why 0xLink --pid "$pid"
}

@test "in a managed heap, groups go by fields, and garbage is no leak" {
    start_dotnet dotnet census/holders.cs
    why 'System.Byte[]'
    holds '.heap == "dotnet" and (.groups[0] | .count == 100 and (.root.name | contains("Shop.Main")) and
        [.path[] | [.field, .type]] == [[null, "System.Collections.ArrayList"], ["_items", "System.Object[]"], ["[]", "System.Byte[]"]])'
    why Order
    holds '[.groups[] | [.count, .path[3].field]] == [[200, "closed"], [100, "open"]]'
    groups Tree '1023 static Shop.tree: Tree{Tree}'
    holds '[.groups[0].path[0].repeats[].field] == ["left", "right"]'
    groups Pinned '100 strong handle: Pinned'
    why Entry
    holds '[.groups[].count] == [100]'
    run -0 pmprof-heap why Litter --pid "$pid"
    [[ $output == *"20 objects"*"awaits collection"* && $output != *leak* ]]
    why Customer
    run -0 pmprof-heap show "$(jq -r '.groups[0].example.address' <<<"$output")" --pid "$pid"
    [[ $output == *Fields:*"visits  7  (System.Int32)"*"Objects that point to it"* && $output != *$'\033'* ]]
    run -1 pmprof-heap show 0x1000 --pid "$pid"
    [[ $output == *--native* ]]
    run -0 --separate-stderr pmprof-heap leaks --pid "$pid" --format json
    holds '.heap == "malloc"'
    [[ $stderr == *"only the malloc heap"* ]]
    run -0 pmprof-heap types --native --pid "$pid"
    [[ $output == *blocks*untyped-* ]]
}

@test "pmprof-diff says which types grew, came and went" {
    save_twice
    run -0 --separate-stderr pmprof-diff a.json b.json --format json
    holds '[.types[] | select(.name | test("^[A-Z]")) | select(.status != "same") | [.name, .status, .a.count, .b.count, .delta.bytes]] ==
        [["Link", "grew", 1000, 1300, 7200], ["Fresh", "new", 0, 1, 24], ["Old", "gone", 10, 0, -240]]'
    holds ".delta.bytes == $(jq -s '.[1].bytes - .[0].bytes' a.json b.json) and .b.pid == $pid"
    run -0 pmprof-diff a.json b.json
    same "${lines[0]}" "Link grew by 7.0 KiB to 30.5 KiB, from 1000 to 1300 blocks."
    [[ $output == *"+24 B  Fresh (new)"*"-240 B  Old (gone)"* && $output != *Tree* ]]
    run -0 pmprof-diff a.json b.json --top 1
    [[ $output == *"more (--top)" && $output != *Old* ]]
    run -0 pmprof-diff a.json a.json --fail-above 0
    same "${lines[0]}" "No type changed."
    run -3 pmprof-diff a.json b.json --fail-above "$(jq '719900 / .bytes' a.json)"
    [[ $output == *"Link grew by "*"--fail-above"* ]]
    run -0 pmprof-diff a.json b.json --fail-above "$(jq '720100 / .bytes' a.json)"
}

@test "saved types are read from a pipe, packed, and from Windows" {
    save_twice
    changes() { pmprof-diff "$@" --format json | jq -c .types; }
    expected=$(changes a.json b.json)
    [[ $expected == *Link* ]]
    { printf '\xef\xbb\xbf\r\n' && jq -S . a.json | sed 's/$/\r/'; } >windows.json
    same "$(gzip <b.json | changes windows.json -)" "$expected"
    jq '.types[0].name = "entries\u001b[2J"' b.json >odd.json
    run -0 pmprof-diff a.json odd.json
    [[ $output == *entries* && $output != *$'\033'* ]]
}

@test "what cannot be compared with saved types is refused by name" {
    save_twice
    refused() {
        run "-$1" "${@:3}"
        [[ $output == *"$2"* ]] || same "$output" "$2"
    }
    echo 'main;work 5' >cpu.folded
    refused 1 "a.json is a result of 'pmprof-heap types', and cpu.folded is a profile" pmprof-diff cpu.folded a.json
    refused 1 "c.json is no file" pmprof-diff a.json c.json
    jq '.heap = "dotnet"' b.json >managed.json
    refused 1 "a malloc heap and managed.json a dotnet heap" pmprof-diff a.json managed.json
    pmprof-heap types --pid "$pid" >table.txt
    refused 1 "-o FILE.json" pmprof-diff table.txt b.json
    for verb in stats leaks 'list Add' 'why Add'; do
        # shellcheck disable=SC2086
        pmprof-heap $verb --pid "$pid" -o other.json
        refused 1 "other.json: it is a result of 'pmprof-heap ${verb% *}'" pmprof-diff a.json other.json
    done
    jq '.types[0].bytes = -1' b.json >negative.json
    refused 1 "negative or too large" pmprof-diff a.json negative.json
    head -c 300 b.json >short.json
    refused 1 "short.json: invalid JSON" pmprof-diff a.json short.json
    refused 2 "--normalize does not apply" pmprof-diff a.json b.json --normalize stable
    refused 2 "no stacks to draw" pmprof-diff a.json b.json -o diff.svg
    refused 1 "compare two of them with pmprof-diff" pmprof-report a.json
}
