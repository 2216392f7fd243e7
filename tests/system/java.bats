#!/usr/bin/env bats
# Real JVMs, started with no option for pmprof's sake.
# shellcheck disable=SC2016 # the names of Java's classes have dollar signs
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

sources=$top/tests/targets/java
oldest=11
[[ $HOSTTYPE == x86_64 ]] || oldest=17 # conda-forge's builds are for x86-64
read -ra versions <<<"${oldest/17/} 17 21 25"

# The frames of the test's own classes, from the root, as in "main:12;Cart.add:3".
own='[.frames | reverse[] | select(.function | test("^shop\\.|unconfirmed"))]'
with_lines='map("\(.function | sub("^shop\\.Scenes."; "")):\(.line)") | join(";")'

# use_java VERSION: sets $java.
use_java() {
    need_commands javac
    classes=$(java_classes {Scenes,Churn}.java)
    need_tool "java-$1"
    java=$tool/lib/jvm/bin/java
    echo "Java $1"
}

# start_java VERSION ARGUMENT...: ends the one before.
start_java() {
    use_java "$1"
    [[ -z ${pid-} ]] || kill -KILL "$pid"
    start "$java" -XX:-UsePerfData -cp "$classes" "${@:2}"
}

# marked NAME: the number of the line that ends in that comment.
marked() {
    grep -n "// $1\$" "$sources/Scenes.java" | cut -d: -f1
}

# has_stack PATTERN [OPTION...]: all folded stacks are whole, and one matches the glob.
has_stack() {
    local line
    stacks --type wall "${@:2}"
    [[ $output != *incomplete* && -z $stderr ]] || return 1
    for line in "${lines[@]}"; do
        # shellcheck disable=SC2053 # it is a pattern
        [[ ${line% *} != $1 ]] || return 0
    done
    return 1
}

# on_cpu FILTER: a short recording has running samples of the test's code, in samples.json, and
# the filter holds for them.
on_cpu() {
    record 0.3 --rate 300 2>errors
    jq "[.captures[].threads[] | select(.state == \"running\") | select($own | length > 0)]" \
        recording.json >samples.json
    holds "length > 0 and ($1)" samples.json >/dev/null
}

is_asleep() {
    has_stack '*;shop.Scenes.main;shop.Scenes.asleep;shop.Scenes.queue;shop.Scenes$Cart.await;shop.Scenes.nap;java.util.concurrent.locks.LockSupport.parkNanos;jdk.internal.misc.Unsafe.park;Unsafe_Park;*pthread_cond_timedwait;*' "$@"
}

@test "a method has one name and its line, whether it is interpreted, compiled or inlined" {
    expected="busy:$(marked busy);serve:$(marked serve);Cart.add:$(marked add);Cart.total:$(marked total)"
    for version in "${versions[@]}"; do
        for tier in -Xint:false -XX:TieredStopAtLevel=1:true -XX:-TieredCompilation:true; do
            start_java "$version" -Xbatch -XX:+UseG1GC "${tier%:*}" shop.Scenes busy
            eventually on_cpu "(map(select(.complete and ($own | .[1:] | ($with_lines) == \"$expected\" and
                any(.inlined) == ${tier##*:}))) | length) > 0.9 * length"
            holds "all(.[] | ${own}[]; .runtime == \"hotspot\" and .file == \"shop/Scenes.java\")" samples.json
        done
    done
}

@test "a sleeper is not woken, under either engine, and the VM's own threads are whole" {
    for version in "${versions[@]}"; do
        start_java "$version" -Xbatch -XX:TieredStopAtLevel=1 shop.Scenes asleep
        eventually is_asleep --engine native
        capture
        tid=$(jq ".captures[0].threads[] | select($own | length > 0) | .tid" <<<"$output")
        holds ".captures[0].threads[] | select(.tid == $tid) | $own | any(.inlined) and
            (.[1:] | $with_lines) == \"asleep:$(marked asleep);queue:$(marked queue);Cart.await:$(marked await);nap:$(marked nap)\""
        switches=$(grep ctxt_switches "/proc/$pid/task/$tid/status")
        eventually is_asleep --engine gdb
        [[ $output == *";VMThread::run;"* && $output == *";CompileBroker::compiler_thread_loop;"* ]]
        grep -qE '(start_thread|libc.so.6.0x[0-9a-f]+);java.lang.ref.Finalizer.FinalizerThread.run;' <<<"$output"
        record 0.2 2>errors
        same "$(grep ctxt_switches "/proc/$pid/task/$tid/status")" "$switches"
    done
}

@test "JNI calls both ways, from the interpreter and from compiled code, and --native" {
    library=$(target java/native.c -shared -fPIC)
    for version in "${versions[@]}"; do
        for tier in -Xint -Xcomp; do
            start_java "$version" "$tier" -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,shop.*::*' \
                shop.Scenes jni "$library"
            eventually has_stack '*;shop.Scenes.main;shop.Scenes.down;Java_shop_Scenes_down;call_back;shop.Scenes.up;shop.Scenes.block;Java_shop_Scenes_block;*pause*' --engine native
        done
    done
    eventually has_stack '*;call_back;jni_CallStaticVoidMethod;*;JavaCalls::call_helper;?call stub?;shop.Scenes.up;*' --native
}

@test "a frame that the interpreter is building or removing keeps its compiled callers" {
    for version in "$oldest" 25; do
        start_java "$version" -Xcomp -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,shop.*::*' shop.Scenes calls
        eventually on_cpu 'any(.[].frames[]; .function == "java.lang.Runtime.maxMemory")'
        record 1 --rate 1000 2>errors
        holds "all(.captures[].threads[] | select(any(.frames[]; .function | test(\"^java.lang.Runtime|unconfirmed\")));
            .complete and ($own | map(.function[12:])) == [\"main\", \"calls\", \"now\"])" recording.json
    done
}

# bats test_tags=host-only
@test "a stub of the VM's has its callers" {
    for version in "$oldest" 25; do
        start_java "$version" -Xbatch shop.Scenes digest
        in_stub='select(.frames[0].function | startswith("[StubRoutines"))'
        eventually on_cpu "map($in_stub) | length > 5"
        holds "all(.captures[].threads[] | $in_stub; .complete and ${own}[1].function == \"shop.Scenes.digest\")" recording.json
    done
}

@test "lambdas and proxies are named without addresses or serial numbers" {
    for version in "${versions[@]}"; do
        start_java "$version" shop.Scenes generated
        eventually has_stack '*;shop.Scenes.generated;*.proxy.$Proxy.run;shop.Scenes$$Lambda.invoke;shop.Scenes.lambda$generated;shop.Scenes$$Lambda.run;shop.Scenes.lambda$generated;shop.Scenes.rest;*' --engine native
    done
}

@test "a mounted virtual thread has all its frames, on top of its carrier's" {
    whole='.complete and any(.frames[]; .function == "java.util.concurrent.ForkJoinWorkerThread.run")'
    for options in "21 -Xint" "21 -XX:-UseCompressedOops" "25 -XX:+UseCompactObjectHeaders" \
        "25 -Xcomp -XX:CompileCommand=compileonly,shop.*::*"; do
        read -ra words <<<"$options"
        start_java "${words[@]}" shop.Scenes virtual
        eventually on_cpu "(map(select($whole)) | length) > 0.9 * length"
        holds "all(.[] | select($whole and any(.frames[]; .function == \"shop.Scenes.serve\"));
            $own | map(select(.function == \"shop.Scenes.descend\")) | length == 41)" \
            samples.json
    done
}

@test "a core file has the same stacks" {
    for version in "$oldest" 25; do
        start_java "$version" -Xmx32m -Xbatch -XX:TieredStopAtLevel=1 shop.Scenes asleep
        eventually is_asleep --engine native
        live=$(grep shop <<<"$output")
        pmprof-heap core --pid "$pid" -o "$version.core"
        run -0 --separate-stderr pmprof-once --core "$version.core" --format folded
        same "$(grep shop <<<"$output")" "$live"
        [[ $output != *incomplete* ]]
    done
}

@test "a daemon's bursts name the methods in a container, from the host" {
    use_java 21
    full_root root
    mkdir root/jdk
    cp -r "$classes/shop" root
    container shop root "$host_usr | .process.args |= .[1:] |
        .mounts += [{destination: \"/jdk\", source: \"$tool\", options: [\"rbind\", \"ro\"]}]" \
        /jdk/lib/jvm/bin/java shop.Scenes busy
    background daemon pmprof-daemon --pid "$pid" --interval 500ms --burst 0.3 --max-overhead 100 --db bursts.db
    has_burst() {
        has_rows bursts.db "SELECT 1 FROM v_samples WHERE count > 3 AND complete AND leaf = 'shop.Scenes\$Cart.total'"
    }
    eventually has_burst
    finish "$pid"
    run -1 grep 'perf map' daemon.log
}

@test "a VM whose tables are not understood gives native stacks, and one line that says so" {
    need_root
    use_java 17
    library=$tool/lib/jvm/lib/server/libjvm.so
    sed 's/_scope_decode_offset/_scope_recode_offset/g' "$library" >libjvm.so
    # shellcheck disable=SC2016 # they are the inner shell's
    start unshare --mount sh -c 'mount --bind libjvm.so "$0" && exec "$@"' "$library" \
        "$java" -XX:-UsePerfData -cp "$classes" shop.Scenes generated
    record 0.3 2>errors
    same "$(grep -c 'runs Java 17, which pmprof does not read' errors)" 1
    holds '[.captures[].threads[].frames[].function] | any(. == "VMThread::run") and all(test("^shop") | not)' \
        recording.json
}

@test "no stack is impossible while classes are collected, deoptimised and unloaded" {
    # Each class can only be called by the method of its name. An unconfirmed frame may be any.
    possible='^(main(;(red|tan)(;Loader.[<a-z>]+)?)?|main;red;Red.applyAsLong(;Red.outer(;Red.inner)?)?|main;tan;Tan.applyAsLong(;Tan.outer(;Tan.inner)?)?|main;red;Loader.load;Red.<init>|main;tan;Loader.load;Tan.<init>)$'
    names='map(.function | sub("^shop\\.Churn."; "")) | join(";")'
    # A sampler that is held up reads the classes long after the stop, when others are in their place.
    has_seen_both() {
        pmprof-once --pid "$pid" --duration 1.5 --rate 1000 --max-overhead 100 --type wall -o recording.json 2>errors &
        while kill -STOP $! && sleep 0.03 && kill -CONT $!; do sleep 0.003; done 2>/dev/null
        wait $!
        jq -c ".captures[].threads[] | {complete, names: ($own | $names)} | select(.names != \"\")" \
            recording.json >>seen.json
        grep -q 'Red\.' seen.json && grep -q 'Tan\.' seen.json && (($(wc -l <seen.json) > 40))
    }
    for options in "$oldest -XX:+UseSerialGC" "17 -XX:+UseG1GC" "21 -XX:+UseZGC" "25 -XX:+UseShenandoahGC"; do
        read -ra words <<<"$options"
        start_java "${words[@]}" -Xmx32m -XX:ReservedCodeCacheSize=8m -Xlog:class+unload:file=unloaded shop.Churn
        rm -f seen.json
        eventually grep -q 'Churn$Red' unloaded
        eventually has_seen_both
        same "$(jq -r "select(.complete).names | sub(\";.unconfirmed.*\"; \"\") | select(test(\"$possible\") | not)" seen.json)" ""
        run -1 grep -E '[Rr]ed.*[Tt]an|[Tt]an.*[Rr]ed' seen.json
    done
}
