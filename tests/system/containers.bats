#!/usr/bin/env bats
# One capture of a container, from the host, with the least capabilities that the docs give.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

pmprof-once() {
    with_only "${capabilities-sys_ptrace,dac_read_search}" pmprof-once "$@"
}

whole_workers='.captures[0].threads | all(.complete) and
    ([.[] | select(any(.frames[]; .function == "idle_worker"))] | length == 3)'

@test "a single static binary on a read-only root, by container and its own PID" {
    static_root root
    container lone root '.root.readonly = true' mixed
    for engine in gdb native; do
        run -0 --separate-stderr pmprof-once --container "$id" --pid 1 --engine "$engine" --format json
        holds "$whole_workers"
        holds ".captures[0] | .pid == $pid and .engine == \"$engine\" and .heap.in_use_bytes > 0 and
            .threads[0].experiments == [\"lone\"] and
            (.labels | .container == \"$id\" and .container_pid == \"1\" and .service == \"app\")"
    done
    capabilities=sys_ptrace,dac_override,kill capture --engine attach
    holds "$whole_workers"
    run -0 pmprof-once --container "$id" --duration 0.3 --type wall --format folded
    [[ $output == *crunch* ]]
    run -1 pmprof-once --container "$id" --pid 99
    [[ $output == *"no such process"* ]]
    run -1 pmprof-once --container other
    [[ $output == *"no container is called 'other'"*"$id"* ]]
    capabilities=sys_ptrace run -1 pmprof-once --container "$id"
    [[ $output == *DAC_READ_SEARCH* ]]
}

@test "musl, and an older glibc than the host's" {
    need_commands musl-gcc
    need_tool glibc-2.17/x86_64-conda-linux-gnu/sysroot
    root_with musl "$(TARGET_CC=musl-gcc target frames.c)" "$musl_loader"
    container musl musl . in-libc
    shows "*;main;*in_libc;rest;pause*"
    capture
    holds '.captures[0] | .heap.allocator == "musl" and (.threads | length == 3 and all(.experiments == ["musl"]))'

    root_with old "$(target threads.c --sysroot="$tool" -B"$tool/usr/lib64" -L"$tool/usr/lib64")"
    mkdir old/lib64
    cp -L "$tool"/lib64/{ld-linux-x86-64.so.2,libc.so.6,libpthread.so.0} old/lib64
    container old old . mixed
    for engine in gdb native attach; do
        capabilities=sys_ptrace,dac_override,kill capture --engine "$engine"
        holds "$whole_workers"
        holds '.captures[0] | .heap.in_use_bytes > 0 and .threads[0].experiments == ["old"]'
    done
}

@test "on overlayfs, the container's library is used, not the host's file at its path" {
    mkdir lib upper work overlay
    cp "$(target plugin.c -shared -fPIC -DWAIT=inside_wait)" lib/libplugin.so
    cc -O2 -o app "$top/tests/targets/plugin.c" -Llib -lplugin -Wl,-rpath,"$PWD/lib"
    root_with lower app "${glibc_files[@]}" "$PWD/lib/libplugin.so"
    chmod -R a+rX lower
    cp "$(target plugin.c -shared -fPIC -DWAIT=host_wait -O0)" lib/libplugin.so
    mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay
    container layered overlay .
    shows "_start;*;main;plugin_run;inside_wait;pause 1"
    rm lib/libplugin.so
    shows "_start;*;main;plugin_run;inside_wait;pause 1"
}

@test "debug files inside the container are found" {
    program=$(target threads.c -static -Wl,--build-id)
    strip -o app "$program"
    build_id=$(readelf -n app | awk '/Build ID/ { print $3 }')
    root_with root app
    mkdir -p "root/usr/lib/debug/.build-id/${build_id:0:2}"
    objcopy --only-keep-debug "$program" root/app.debug
    ln -s /app.debug "root/usr/lib/debug/.build-id/${build_id:0:2}/${build_id:2}.debug"
    container split root . idle
    shows "*;idle_worker;await_job;*pause 3"
}

@test "the perf map is found by the container's PID, unless it is a pipe or another user's" {
    root_with root "$(target generated.c -static)"
    container jit root . 'void [App] Shop.Cart::Add(int32)[OptimizedTier1]'
    shows "_start;*;main;Shop.Cart::Add;callback;*pause 1"
    chown 4321 root/tmp/perf-1.map
    shows "*;main;?jit?;callback;*"
    rm root/tmp/perf-1.map
    mkfifo root/tmp/perf-1.map
    shows "*;main;?jit?;callback;*"
}

@test "nothing outside the root is read, nor what the target's user could not read" {
    static_root root
    echo host-secret >secret
    echo inside >root/real
    echo root-secret >root/private
    chmod 600 root/private
    ln -s /real root/absolute
    ln -s "$PWD/secret" root/outward
    ln -s ../secret root/upward
    ln -s "/proc/self/root$PWD/secret" root/magic
    mkfifo root/pipe
    mknod root/device c 1 5
    container guarded root . idle
    options=()
    for name in absolute outward upward ../secret magic pipe device private proc/1/comm; do
        options+=(--experiment-file "/$name")
    done
    capture "${options[@]}"
    holds '.captures[0].threads[0].experiments == ["guarded", "inside"]'
    same "${#stderr_lines[@]}" 8
}

@test "GDB runs nothing that a binary or its directory offers" {
    printf 'shell touch %s/ran\n' "$PWD" | tee .gdbinit >app-gdb.gdb
    printf '\004script\npython open("%s/ran", "w")\n\0' "$PWD" >section
    objcopy --add-section .debug_gdb_scripts=section "$(target threads.c)" app
    start ./app idle
    need_root
    for engine in gdb attach; do
        HOME=$PWD capture --engine "$engine"
        holds "$whole_workers"
    done
    [ ! -e ran ]
}

@test "with SETUID and SETGID, the GDB for a snapshot runs as nobody, and still reads a private binary" {
    need_root
    make_public "$(target threads.c)"
    chmod 700 "$public/threads"
    printf '#!/bin/sh\nid -u >%s/user\nexec gdb "$@"\n' "$public" >"$public/spy"
    chmod +x "$public/spy"
    start "$public/threads" idle
    capabilities=sys_ptrace,setuid,setgid capture --gdb "$public/spy"
    holds '.captures[0].engine == "gdb"'
    same "$(<"$public/user")" 65534
    # Without KILL, its time limit still holds.
    printf '#!/bin/sh\nexec sleep 600\n' >"$public/spy"
    run -0 with_only sys_ptrace,setuid,setgid timeout 60 pmprof-once --pid "$pid" \
        --gdb "$public/spy" --gdb-timeout 0.2
    [[ $output == *"did not finish"* ]]
}

@test "--gdb-from target runs the container's GDB there, as its user, with at most ptrace" {
    full_root root
    printf '#!/bin/sh\n{ id -u; uname -n; grep CapEff /proc/self/status; ls /app; } >/tmp/who\nexec /usr/bin/gdb "$@"\n' >root/spy
    chmod +x root/spy
    container own root "$host_usr" mixed
    capabilities=sys_ptrace,dac_read_search,sys_admin,sys_chroot,setuid,setgid,kill
    for pair in gdb:0000000000000000 attach:0000000000080000; do
        capture --gdb-from target --gdb /spy --engine "${pair%:*}"
        same "$stderr" ""
        holds "$whole_workers"
        same "$(xargs <root/tmp/who)" "1234 box CapEff: ${pair#*:} /app"
    done
    capture --gdb-from target
    holds '.captures[0].engine == "gdb"'
    printf '#!/bin/sh\nexec sleep 600\n' >root/spy
    capture --gdb-from target --gdb /spy --gdb-timeout 0.5
    [[ $stderr == *"did not finish"* ]]
    eventually bash -c '! pgrep -u 1234 -x sleep -r S'
    run -1 pmprof-once --pid "$pid" --gdb-from target --gdb missing --engine attach
    [[ $output == *"cannot find GDB as 'missing' in the root"* ]]
}

@test "it works after nsenter, with the container's mounts or with a new /proc" {
    full_root root
    cp "$PMPROF_BUILD/pmprof-once" root
    container entered root "$host_usr" mixed
    ASAN_OPTIONS=exitcode=99 run -0 nsenter -t "$pid" -p -m /pmprof-once --pid 1 --format json
    holds "$whole_workers"
    run -0 nsenter -t "$pid" -p unshare --mount-proc pmprof-once --pid 1 --format json
    holds "$whole_workers"
    holds '.captures[0] | .pid == 1 and .engine == "gdb"'
    ASAN_OPTIONS+=:detect_leaks=0 run -1 nsenter -t "$pid" -p pmprof-once --pid 1
    [[ $output == *"another PID namespace"*"--mount-proc"* ]]
}

@test "a rootless container is profiled by its owner, and by root" {
    full_root root
    make_public "$PMPROF_BUILD/pmprof-once"
    bundle rootless root "$host_usr"' | .process.user = {uid: 0, gid: 0} |
        .linux.namespaces += [{type: "user"}] |
        .linux.uidMappings = [{containerID: 0, hostID: 65534, size: 1}] |
        .linux.gidMappings = .linux.uidMappings' mixed
    chown -R 65534:65534 root bundles
    start setpriv --reuid 65534 --regid 65534 --clear-groups \
        runc --root "$public/runc" run --bundle bundles/rootless "rootless-$unique"
    for options in "--engine native" "--engine gdb" "--engine attach" "--gdb-from target" \
        "--gdb-from target --engine attach"; do
        read -ra words <<<"--container rootless-$unique --format json $options"
        run -0 as_nobody "$public/pmprof-once" "${words[@]}"
        holds "$whole_workers"
        run -0 "$PMPROF_BUILD/pmprof-once" "${words[@]}"
        holds "$whole_workers"
    done
    started+=("$(jq .captures[0].pid <<<"$output")")
}
