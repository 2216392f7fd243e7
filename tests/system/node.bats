#!/usr/bin/env bats
# The frames of Node.js, which is started with no flag unless a test wants one tier.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

work=$top/tests/targets/node/work.js
churn=$top/tests/targets/node/churn.js

# use_node VERSION: sets $node. "own" is the machine's, which may have V8 in the program itself.
use_node() {
    [[ $HOSTTYPE == x86_64 ]] || set -- 20 # the one that scripts/check-vm has
    if [[ $1 == own ]]; then
        need_commands node
        node=$(command -v node)
    else
        need_tool "node-$1"
        node=$tool/bin/node
    fi
}

# node_container NAME ARGUMENT...: runs the Node.js of $tool, with a /tmp of its own.
node_container() {
    local change="$host_usr | .process.args |= .[1:] | .process.cwd = \"/tmp\" |
        .mounts += [{destination: \"/node\", source: \"$tool\", options: [\"rbind\", \"ro\"]}]"
    full_root root
    cp "$work" root
    mkdir root/node
    container "$1" root "$change" -- /node/bin/node "${@:2}"
}

line_of() {
    grep -nF "$1" "$work" | cut -d : -f 1
}

# The calls of `serve`, leaf first, as `spelled` has them.
chain() {
    echo "mix:$(line_of '// in mix') rate:$(line_of '// in rate') shop.größe:$(line_of '// in größe')" \
        "serve:$(line_of '// in serve')"
}

# shellcheck disable=SC2016 # they are jq's
definitions='def spelled: [.frames[] | .function + (if .runtime == "v8" then ":\(.line)" else "" end)] | join(" ");
    def scripted: .captures[].threads[] | select(any(.frames[]; .runtime == "v8"));
    def frame($name): .frames[] | select(.function == $name);'

# seen CONDITION OPTION...: a short recording has a whole stack for which that holds.
seen() {
    record 0.3 --rate 200 "${@:2}" 2>errors &&
        holds "$definitions any(scripted; .complete and ($1))" recording.json >/dev/null
}

# tier CONDITION FLAG...: the chain is seen, with its lines, in a stack for which that holds too.
tier() {
    start "$node" "${@:2}" "$work" compute
    eventually seen "(spelled | contains(\"$(chain)\")) and frame(\"mix\").file == \"$work\" and ($1)" --native
    kill "$pid"
}

interprets='any(.frames[]; .function == "Builtins_InterpreterEntryTrampoline")'
is_leaf='.frames[0].function == "mix"'

every_tier() {
    use_node "$1"
    start "$node" --max-lazy --no-opt --no-maglev --no-sparkplug "$work" compute
    eventually seen "spelled | contains(\"$(chain)\")"
    # Debian's build, which the guest has, is stripped.
    [[ -n ${PMPROF_TEST_GUEST-} ]] || eventually seen "(.frames[0].function | endswith(\"Handler\")) and $interprets" --native
    kill "$pid"
    tier "$is_leaf and (frame(\"rate\").inlined | not)" --no-opt --no-maglev --always-sparkplug
    tier "$is_leaf and frame(\"mix\").inlined and frame(\"rate\").inlined" --no-maglev
}

@test "Node.js 20: interpreted, baseline and inlined functions have the same names and lines" {
    every_tier 20
}

# bats test_tags=host-only
@test "Node.js 22: likewise" {
    every_tier 22
}

# bats test_tags=host-only
@test "Node.js 24: likewise, and Maglev's" {
    every_tier 24
    tier "$is_leaf and frame(\"rate\").inlined" --no-opt
}

# bats test_tags=host-only
@test "builtins and regular expressions are shown, and V8's own frames only with --native" {
    use_node own
    start "$node" "$work" library
    eventually seen 'spelled | test("^mix:\\d+ byDigest:\\d+ Builtins_ArrayPrototypeSort library:")'
    eventually seen 'spelled | test("v8::internal::Builtin_JsonStringify library:")'
    eventually seen 'spelled | test("^\\[regexp\\]:null Builtins_RegExpPrototypeTest\\w* library:")'
    eventually seen 'spelled | test(" processTimers:\\d+ node::Environment::RunTimers uv__run_timers uv_run ")'
    eventually seen 'spelled | test(" processTimers:.* Builtins_JSEntry .*v8::Function::Call ")' --native
    run -1 grep -i 'perf' errors
}

# bats test_tags=host-only
@test "an addon is in its place in the stack, with or without frame pointers" {
    use_node 24
    for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
        cp "$(target node/addon.c -shared -fPIC "$flag")" addon.node
        start "$node" "$work" addon "$PWD/addon.node"
        eventually seen 'spelled | test("^addon_compute addon_spin .*useAddon:")'
        eventually seen 'spelled | test(" serve:.*napi_call_function addon_spin .*useAddon:")'
        kill -KILL "$pid"
        wait "$pid" || true
    done
}

@test "a worker thread has its own stack" {
    use_node 22
    start "$node" "$work" worker
    eventually seen ".tid != $pid and (spelled | contains(\"$(chain)\") and contains(\"node::worker::Worker::Run\"))"
}

is_napping() {
    stacks --engine native && [[ $output == *";nap;"* ]] && has_state "$pid" S
}

@test "a sleeper in an async function is read under every engine, and the first two do not wake it" {
    use_node 24
    start "$node" "$work" sleep
    eventually is_napping
    before=$(grep ctxt_switches "/proc/$pid/status")
    for engine in gdb native attach; do
        same "$(grep ctxt_switches "/proc/$pid/status")" "$before"
        capture --engine "$engine"
        holds "$definitions all(.captures[].threads[]; .complete) and any(scripted; spelled |
            contains(\"AtomicsWait nap:$(line_of '// in nap') resumed:$(line_of '// in resumed') \"))"
    done
}

@test "a running thread is read under GDB, and from a core once it has gone" {
    use_node 20
    start "$node" "$work" compute
    in_chain="$definitions any(scripted; .complete and (spelled | contains(\"$(chain)\")))"
    seen_by_gdb() {
        capture --engine gdb && holds "$in_chain and .captures[0].engine == \"gdb\"" >/dev/null
    }
    eventually seen_by_gdb
    kill "$pid"
    start "$node" "$work" sleep
    eventually is_napping
    capture --engine native
    live=$(jq "$definitions scripted | spelled" <<<"$output")
    pmprof-heap core --pid "$pid" -o node.core
    kill "$pid"
    run -0 --separate-stderr pmprof-once --core node.core --format json
    same "$(jq "$definitions scripted | spelled" <<<"$output")" "$live"
}

# bats test_tags=host-only
@test "a daemon's bursts name the functions in a container" {
    use_node 22
    node_container box /work.js library
    background daemon pmprof-daemon --pid "$pid" --interval 0.3 --burst 0.2 --max-overhead 100 --engine native
    eventually has_rows default.db "SELECT sum(count) FROM v_samples WHERE state = 'running' HAVING sum(count) > 30"
    finish "$pid"
    has_rows default.db 'SELECT 1 FROM v_captures WHERE instants > 1'
    run -0 --separate-stderr pmprof-report box --format folded
    [[ $output == *";library;Builtins_ArrayPrototypeSort;byDigest;mix "* && $output != *"[jit]"* ]]
}

# V8 cannot then map its builtins a second time, and copies them.
# bats test_tags=host-only
@test "builtins are named in a Node.js whose file was deleted before it started" {
    use_node own
    cp "$node" node
    start bash -c 'exec 4<node && rm node && exec /proc/self/fd/4 "$0" library' "$work"
    eventually seen 'spelled | test("^mix:\\d+ byDigest:\\d+ Builtins_ArrayPrototypeSort library:")'
}

@test "WebAssembly is crossed, and left to the perf map" {
    use_node 24
    start "$node" "$work" wasm
    eventually seen 'spelled | test("^\\[jit\\]:null (Builtins_JSToWasmWrapper )?useWasm:")'
    grep -q 'to name WebAssembly, start Node.js with --perf-basic-prof' errors
    kill "$pid"
    node_container mapped --perf-basic-prof /work.js wasm
    eventually seen 'spelled | test("^(spin|wasm-function.0.):null (Builtins_JSToWasmWrapper )?useWasm:")'
}

# bats test_tags=host-only
@test "a stripped Node.js gives the same functions" {
    use_node own
    strip -o node "$node"
    start ./node "$work" library
    eventually seen 'spelled | test("^mix:\\d+ byDigest:\\d+ sort:null library:")'
}

@test "an anonymous function is named by its place, as in the perf map" {
    use_node 22
    node_container mapped --perf-basic-prof /work.js compute
    place="work.js:$(line_of setInterval):17"
    eventually seen "any(.frames[]; .function == \"(anonymous $place)\")"
    grep -am 1 "JS:~ /$place\$" root/tmp/perf-1.map | cut -d ' ' -f 3- | sed 's/$/ 1/' >mapped.folded
    run -0 --separate-stderr pmprof-report mapped.folded --format folded
    same "$output" "(anonymous $place) 1"
}

# bats test_tags=host-only
@test "a version that is not read gives the native stack and says so, and its perf map names the rest" {
    use_node 18
    node_container old --perf-basic-prof --no-turbo-inlining --interpreted-frames-native-stack /work.js compute
    has_names() {
        record 0.3 2>errors && holds "any(.captures[].threads[]; .complete and
            ([\"mix\", \"shop.größe\", \"uv_run\"] - [.frames[].function] == []))" recording.json >/dev/null
    }
    eventually has_names
    same "$(grep -c 'runs Node.js with V8 10.2, which pmprof does not read' errors)" 1
}

# Of the frames of the compiled scripts: each is on a line of its own function, and each caller is
# the one possible, unless an unconfirmed frame stands between them.
# shellcheck disable=SC2016 # they are jq's
possible='def part: (.function | capture("^(?<kind>inner|middle|outer)_(?<n>\\d+)$") | .n |= tonumber) // {};
    def is_in_place: part as $p | $p == {} or (.file == "script_\($p.n).js" and (.line == null or
        (.line - $p.n % 50 | IN({inner: [1], middle: [range(2; 8)], outer: [8]}[$p.kind][]))));
    def calls($callee): ($callee | part) as $p | $p == {} or .function == "[unconfirmed]" or
        .function == {inner: "middle_\($p.n)", middle: "outer_\($p.n)", outer: "drive"}[$p.kind];
    def is_possible: [.frames[] | select(.runtime == "v8")] | . as $all | all(.[]; is_in_place) and
        ([.[] | part.n // empty] | unique | length < 2) and all(range(1; length); . as $i | $all[$i] | calls($all[$i - 1]));'

# gather PATTERN COUNT: puts the stacks of $pid in stacks.json until that many match, and ends it.
gather() {
    : >stacks.json
    has_enough() {
        record 0.5 --rate 1000 2>/dev/null
        jq -c "$definitions scripted" recording.json >>stacks.json
        (($(grep -c "$1" stacks.json) >= $2))
    }
    eventually has_enough "$@"
    kill "$pid"
}

# few_are_marked N: under one stack in N is incomplete, or has an unconfirmed frame.
few_are_marked() {
    (($(grep -c '\[unconfirmed\]\|"complete":false' stacks.json) * $1 < $(wc -l <stacks.json)))
}

# churns FLAG...
churns() {
    start "$node" --expose-gc "$@" "$churn"
    gather '"outer_' 50
    same "$(jq -r "$definitions $possible select(is_possible | not) | .frames[] | select(.runtime) | [.function, .file, .line] | @text" stacks.json)" ""
}

@test "no caller is skipped where a function or a builtin has no frame" {
    for command in "20 --no-turbo-inlining" "24 --no-opt --no-maglev-inlining"; do
        read -ra words <<<"$command"
        use_node "${words[0]}"
        start "$node" "${words[@]:1}" "$top/tests/targets/node/calls.js"
        gather '"x[ab]' 100
        few_are_marked 10
        # A stripped Node.js has those two builtins among the script's frames.
        # shellcheck disable=SC2016 # they are jq's
        same "$(jq -c '[.frames[] | select(.runtime == "v8").function] - ["next", "map"] | . as $all |
            select(any(range(1; length); . as $i | $all[$i - 1] |
                test("^x[a-c]+$") and ($all[$i] | IN($all[$i - 1][:-1], "[unconfirmed]") | not)))' stacks.json)" ""
    done
}

@test "under constant collection, deoptimisation and unloading, no stack is impossible, and most are named" {
    for version in 20 24; do
        use_node "$version"
        churns
        few_are_marked 2
    done
}

@test "nor is one when each collection moves all functions and code" {
    for version in 22 24; do
        use_node "$version"
        churns --stress-compaction
    done
}
