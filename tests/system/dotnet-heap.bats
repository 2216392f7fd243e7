#!/usr/bin/env bats
# The census of a managed heap.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/dotnet.bash"

# hoard RUNTIME MODE
hoard() {
    start_dotnet "$1" dotnet/hoard.cs 5000 "$2"
    from=(--pid "$pid")
}

# ask VERB [ARGUMENT]: JSON in $output.
ask() {
    run -0 --separate-stderr pmprof-heap "$@" "${from[@]}" --format json
}

# why TYPE: the text, on one line and without offsets.
why() {
    run -0 --separate-stderr pmprof-heap why "$1" "${from[@]}"
    output=" "$(tr -s ' \n' ' ' <<<"$output" | sed 's/ +0x[0-9a-f]*//g')
}

says() {
    # shellcheck disable=SC2053 # it is a pattern
    [[ $output == *$1* ]] || same "$output" "$1"
}

# is_held TYPE PATTERN
is_held() {
    why "$1"
    says "$2"
}

take_core() {
    pmprof-heap core "${from[@]}" -o core >core.log 2>&1
    from=(--core core)
}

count_arrays() {
    ask types
    jq '.types[] | select(.name == "System.Byte[]").count' <<<"$output"
}

# finds_list COUNT [ROOT]
finds_list() {
    why 'System.Byte[]'
    says " $1 objects, *: ${2-stack of Shop.Program.Hoard(System.String)}, in thread * -> System.Collections.ArrayList _items -> System.Object\[] \[] -> System.Byte\[] "
}

# The target still runs, and adds 1000 arrays.
grow() {
    is_left_alone "$pid"
    touch more
    eventually grep -q "holding 6000" target.log
}

# show TYPE: its first instance.
show() {
    ask list "$1"
    ask show "$(jq -r '.objects[0].address' <<<"$output")"
}

counts_exactly() {
    local before
    hoard "$1" idle
    before=$(count_arrays)
    ask list 'System.Byte[]'
    holds ".count == $before and ([.objects[] | select(.length == 100 and .size == 124)] | length) == 5000"
    finds_list 5000
    grow
    same "$(count_arrays)" $((before + 1000))
    take_core
    kill -KILL "$pid"
    same "$(count_arrays)" $((before + 1000))
    holds 'all(.types[]; .name != "Free")' <(pmprof-heap types --core core --format json)
    finds_list 6000
}

survives_churn() {
    hoard "$1" busy
    finds_list 5000
    finds_list 5000
    grow
    take_core
    # A rare core catches a thread in the middle of an allocation, and asks for another.
    if [[ $(pmprof-heap types --core core 2>&1) == *"take another core"* ]]; then
        from=(--pid "$pid")
        take_core
    fi
    kill -KILL "$pid"
    finds_list 6000
}

names_roots() {
    hoard "$1" idle
    take_core
    is_held Shop.InStatic ": static Shop.Program.kept -> Shop.InStatic "
    is_held Shop.InStaticStruct ": static Shop.Program.box -> Shop.Box Inside -> "
    is_held Shop.InGenericStatic " handle -> System.Object\[] "
    is_held Shop.InThreadStatic ": thread static Shop.Program.mine, in thread $pid "
    is_held Shop.InGenericThreadStatic ": $2*-> System.Object\[] "
    is_held Shop.InHandle ": strong handle -> Shop.InHandle "
    is_held Shop.InWeakHandle ": unreachable"
    is_held Shop.Dependent "Shop.InStatic (dependent handle) -> Shop.Dependent "
    is_held Shop.Doomed ": finalizer queue -> Shop.Doomed "
    is_held Shop.InSlot "Shop.Order Slots -> Shop.Slot\[] \[].Value -> Shop.InSlot "
    is_held Shop.Wrapped "Shop.Order Parcel.Content -> Shop.Wrapped "
}

shows_values() {
    show Shop.Order
    holds '(.fields | map({(.name): .value}) | add | del(.Numbers, .Grid, .Slots, ."Parcel.Content")) ==
        {id: "-7", Name: "\"café 😀\"", Paid: "true", Grade: "\u0027A\u0027", Rate: "0.1",
         Big: "18446744073709551615", Colour: "-2", Nothing: "null", "Parcel.Weight": "2.5",
         "Parcel.Label.Width": "3", "Parcel.Label.Text": "\"fragile\""}'
    holds '.generation == "2" and (.fields[0] | .class == "Shop.Entity" and .type == "System.Int64")'
    ask show "$(jq -r '.fields[] | select(.name == "Name").address' <<<"$output")"
    holds '.text == "café 😀" and .length == 7 and .generation == "frozen"'
    show 'System.Int32[,]'
    holds '.length == 6 and (.elements[5] | .name == "[1,2]" and .value == "6")'
    show 'Shop.Slot[]'
    holds '[.elements[] | select(.name == "[1].Key").value] == ["5"]'
    show 'Shop.Huge[]'
    holds '.generation == "large" and .size == 8388632 and (.elements | length) == 100'
    show 'Shop.Fixed[]'
    holds '.generation == "pinned"'
}

@test "a local's list is counted exactly and named, live and in a core: .NET 10" {
    counts_exactly dotnet
}

@test "likewise on .NET 8 with the server collector" {
    DOTNET_gcServer=1 counts_exactly dotnet-8
}

@test "likewise with segments in place of regions" {
    DOTNET_GCName=libclrgc.so counts_exactly dotnet-8
}

@test "a program that allocates flat out is read and runs on: .NET 8" {
    survives_churn dotnet-8
}

@test "likewise on .NET 10 with the server collector" {
    DOTNET_gcServer=1 survives_churn dotnet
}

@test "a list that grows flat out gets the blame, and not its arrays" {
    for runtime in dotnet-8 dotnet; do
        hoard "$runtime" grow
        for _ in 1 2 3 4; do
            ask why 'System.Byte[]'
            holds '[.groups[] | select(.path[0].type == "System.Collections.ArrayList").count] | add >= 5000'
        done
        kill -KILL "$pid"
    done
}

@test "roots and fields are named: .NET 10" {
    names_roots dotnet "thread statics"
    shows_values
}

@test "roots and fields are named: .NET 8" {
    names_roots dotnet-8 "* handle "
    shows_values
}

@test "a local is a root while its method runs, and where the runtime cannot see it" {
    hoard dotnet-8 spin
    finds_list 5000 "*stack of Shop.Program*"
    kill -KILL "$pid"
    hoard dotnet hidden
    finds_list 5000 "probably the stack of Shop.Program.Hoard(System.String) or a caller"
}

@test "what the runtime holds of malloc's is no leak, live or in a core" {
    hoard dotnet idle
    ask leaks
    holds '.heap == "malloc" and .count == 0'
    take_core
    ask leaks
    holds '.count == 0'
}

@test "a container's heap is read from the host, and its core outlives it" {
    dotnet_target dotnet/hoard.cs
    dotnet_runtime dotnet-8
    full_root root
    cp -r "${assembly%/*}" root/hoard
    container shop root "$host_usr"' | .process.args = ["/opt/dotnet", "/hoard/hoard.dll", "5000", "idle"] |
        .mounts += [{destination: "/opt", source: "'"${dotnet%/*}"'", options: ["rbind", "ro"]}]'
    from=(--container "$id")
    finds_list 5000
    is_held Shop.InThreadStatic "Shop.Program.mine, in thread $pid "
    take_core
    runc delete --force "$id"
    rm -r root
    finds_list 5000
}

@test "a damaged heap is refused, not counted" {
    need_commands gdb
    hoard dotnet idle
    show Shop.Order
    local order
    order=$(jq -r .address <<<"$output")
    gdb -nx -batch -readnever -iex 'set auto-solib-add off' -p "$pid" -ex "set *(long *)($order + 8) = $order + 16" >gdb.log 2>&1
    run -1 pmprof-heap types --pid "$pid"
    says "stopping the process again*at $order, or is damaged there"
    is_left_alone "$pid"
    take_core
    run -1 pmprof-heap types --core core
    says "at $order, or is damaged there*take another core"
}

@test "an unsupported runtime is named, and its malloc heap can still be read" {
    hoard dotnet-6 idle
    run -1 pmprof-heap types --pid "$pid"
    says "runs .NET 6.0.*not supported"
    ask types --native
    holds '.count > 0 and all(.types[]; .name != "System.String")'
}
