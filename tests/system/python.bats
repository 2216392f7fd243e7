#!/usr/bin/env bats
# CPython: each version from conda-forge, and Debian's.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

sources=$top/tests/targets/python
versions=(3.9 3.10 3.11 3.12 3.13 3.14)
export PYTHONDONTWRITEBYTECODE=1

# Puts the programs and their extension here.
prepare() {
    need_tool python-3.9
    cp "$(target python/extension.c -shared -fPIC -I"$tool/include/python3.9")" extension.so
    cp "$sources"/*.py "$top/tests/targets/runtimes/work.py" .
}

# use VERSION: sets $python to a stripped copy of conda-forge's static build.
use() {
    need_tool "python-$1"
    python=$PWD/python$1
    strip -o "$python" "$tool/bin/python$1"
    export PYTHONHOME=$tool
}

is_asleep() {
    ! grep -qv ') S ' "/proc/$pid"/task/*/stat
}

park() {
    start "$@" parked.py
    eventually is_asleep
}

end_target() {
    kill -KILL "$pid"
    wait "$pid" 2>/dev/null || true
}

# From the root on: the program's own frames, and those of its extension.
own_stacks='[.captures[0].threads[] | [.frames[] |
    select((.file // "" | test("parked.py$|far.py$")) or (.function | startswith("extension_"))) |
    .function] | reverse | join(";") | sub("(recursion;){601}"; "601 recursions;")] | sort[]'
expected='601 recursions;extension_park
<module>;extension_hold
callbacks;extension_call;called_back;extension_call;extension_park
coroutines;handle;fetch;extension_park
far;extension_park
generators;relay;produce;extension_park
methods;Shop.Cart.__init__;Shop.Cart.total;logged.<locals>.wrapper;Shop.Cart.__discount;Shop.rate;Shop.tax;Shop.größe;extension_park
nested;nested.<locals>.inner;nested.<locals>.inner.<locals>.<lambda>;nested.<locals>.Local.計算;nested.<locals>.Local.計算.<locals>.<genexpr>;extension_park
rivals;Rival.tax;rate;extension_park'

# is_parked [TRACEBACK]: $output has the stacks of parked.py, as the interpreter itself gives them.
is_parked() {
    local want=$expected
    # Before 3.11, a function that has taken another's __qualname__ keeps its bare name.
    grep -q '"rate"' "${1-traceback.json}" || want=${want/;rate;/;Rival.rate;}
    same "$(jq -r "$own_stacks" <<<"$output")" "$want"
    holds '.captures[0].threads | all(.complete) and
        map(select(.holds_gil) | [.frames[].function] | any(. == "extension_hold")) == [true]'
    jq -e --slurpfile told "${1-traceback.json}" '
        def plain: map(map(.[0] |= sub(".*\\."; ""))) | sort;
        [.captures[0].threads[] | select(.holds_gil | not) |
            [.frames[] | select(.runtime == "python") | [.function, .file, .line]]] |
        plain == ($told[0] | plain)' <<<"$output"
}

# The interpreter's binary is left only as the root.
is_folded() {
    holds 'all(.captures[0].threads[].frames[:-1][]; .module | test("python[0-9.]+(so.*)?$") | not)'
}

@test "the offsets are those of each version's headers" {
    read -ra glib < <(pkg-config --cflags --libs glib-2.0)
    for version in "${versions[@]}"; do
        need_tool "python-$version"
        cc -w -I"$top/src" -I"$tool/include/python$version" -o layout "$sources/layout.c" \
            "$top/src/runtime/python/layout.c" "${glib[@]}" "$tool/lib/libpython$version.so" -Wl,-rpath,"$tool/lib"
        ./layout
    done
}

@test "each version, stripped: names, lines, generators, coroutines, extensions and the GIL, with no thread woken" {
    prepare
    for version in "${versions[@]}"; do
        use "$version"
        park "$python"
        switches=$(grep -h ctxt_switches "/proc/$pid"/task/*/status)
        capture --engine native
        is_parked
        is_folded
        same "$(grep -h ctxt_switches "/proc/$pid"/task/*/status)" "$switches"
        end_target
    done
}

@test "a shared libpython, under GDB" {
    prepare
    for version in 3.9 3.12 3.14; do
        need_tool "python-$version"
        strip -o "libpython$version.so.1.0" "$tool/lib/libpython$version.so"
        cc -I"$tool/include/python$version" -o launcher "$sources/launcher.c" "./libpython$version.so.1.0" -Wl,-rpath,"$PWD"
        PYTHONHOME=$tool park ./launcher
        capture --engine gdb
        holds '.captures[0].engine == "gdb"'
        is_parked
        is_folded
        end_target
    done
}

@test "Debian's, static and shared, under each engine" {
    prepare
    read -ra embed < <(pkg-config --cflags --libs python3-embed)
    cc -o launcher "$sources/launcher.c" "${embed[@]}"
    for program in /usr/bin/python3:gdb ./launcher:native /usr/bin/python3:attach; do
        PYTHONHOME=/usr park "${program%:*}"
        capture --engine "${program#*:}"
        is_parked
        is_folded
        end_target
    done
}

@test "the text marks the GIL's holder, and --native keeps the eval loop under its frames" {
    prepare
    for version in 3.10 3.13; do
        use "$version"
        park "$python"
        run -0 --separate-stderr pmprof-once --pid "$pid" --engine native
        same "$(grep GIL <<<"$output")" "1 thread, sleeping, holding the GIL: python$version ($pid)"
        stacks --engine native --native
        [[ $output == *";Py_BytesMain;"*";_PyEval_EvalFrameDefault;<module>;"*"extension_hold;"* ]]
        [[ $output == *";callbacks;"*"extension_call;"*"_PyEval_EvalFrameDefault;called_back;"* ]]
        end_target
    done
}

@test "a subinterpreter's frames follow those that started it" {
    use 3.14
    start "$python" -c 'from concurrent import interpreters
def host(): interpreters.create().exec("import time\ndef guest(): print(\"ready\", flush=True); time.sleep(100)\nguest()")
host()'
    eventually is_asleep
    shows '*;<module>;host;Interpreter.exec;*<module>;guest;*'
}

@test "a core, once the process has gone" {
    prepare
    for version in 3.10 3.14; do
        use "$version"
        park "$python"
        pmprof-heap core --pid "$pid" -o "$version.core"
        end_target
        run -0 --separate-stderr pmprof-once --core "$version.core" --format json --engine native
        is_parked
    done
}

@test "a container, from the host" {
    prepare
    full_root root
    cp parked.py extension.so root/tmp
    container box root "$host_usr"' | .process.args |= .[1:] | .process.cwd = "/tmp"' /usr/bin/python3 parked.py
    eventually is_asleep
    capture --engine native
    is_parked root/tmp/traceback.json
}

has_burst() {
    has_rows default.db "SELECT 1 FROM v_captures WHERE instants > 5" &&
        pmprof-report --type cpu --format folded 2>/dev/null | grep -F ';<module>;<genexpr>;fibonacci;fibonacci'
}

@test "a daemon's bursts" {
    prepare
    start /usr/bin/python3 work.py
    background daemon pmprof-daemon --pid "$pid" --interval 500ms --burst 0.3 --max-overhead 100 --engine native
    eventually has_burst
    finish "$pid"
}

@test "other versions and free-threaded builds give native stacks, and one line that says so" {
    prepare
    use 3.14
    # Py_Version is the only word that holds the version, apart from the table of offsets.
    "$python" -c 'import sys
version = sys.hexversion.to_bytes(8, "little")
open("future", "wb").write(open(sys.executable, "rb").read().replace(version, b"\xf0\x00\x63" + version[3:]))'
    chmod +x future
    need_tool python-3.8
    need_tool python-3.14t
    while read -r program home name; do
        PYTHONHOME=$PMPROF_TOOLS/$home start "$program" work.py
        record 0.2 2>errors
        same "$(grep -c "runs $name, which pmprof does not read" errors)" 1
        holds '[.captures[].threads[].frames[]] | all(.runtime == null) and
            any(.function == "_PyEval_EvalFrameDefault")' recording.json
        end_target
    done <<END
./future python-3.14 Python 3.99
$PMPROF_TOOLS/python-3.8/bin/python python-3.8 a Python older than 3.9
$PMPROF_TOOLS/python-3.14t/bin/python python-3.14t free-threaded Python 3.14
END
}

# The stacks of churn.py, from `churn` on. A function of K.py has its K and its line appended.
churned='.captures[].threads[] | select(.state == "running" or .state == "queued") |
    [.frames[] | select(.runtime == "python") | .function + (
        if .function | test("^(out|inn)er") then ":\(.file[:1]):\((.line // (.file[:1] | tonumber * 10)) / 10 | floor)"
        else "" end)] | reverse | join(";") | select(test("via_|er_[0-9]|Box"))'
unsure='\[unconfirmed\]'
possible="(^<module>|Thread.run);churn;via_(.)(;(outer_\\2:\\2:\\2|$unsure)(;(inner_\\2:\\2:\\2|$unsure)(;(Box.__init__|$unsure))?)?)?$"

has_churned() {
    record 0.7 --rate 1000 2>/dev/null
    jq -r "$churned" recording.json >>stacks
    (($(grep -c inner_ stacks) >= 100))
}

@test "no frame gets another's name while code is made, despecialised and freed" {
    prepare
    for version in "${versions[@]}"; do
        use "$version"
        start "$python" churn.py
        : >stacks
        eventually has_churned
        end_target
        same "$(grep -vE "$possible" stacks | sort | uniq -c)" ""
    done
}
