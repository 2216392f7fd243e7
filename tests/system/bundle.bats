#!/usr/bin/env bats
# scripts/bundle, and what it makes in a container that has musl and no shell.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

places=(/opt/pmprof '/srv/an odd: place')

setup_file() {
    need_commands dpkg-query
    cd "$BATS_FILE_TMPDIR" || return
    "$top/scripts/bundle" --from "$PMPROF_BUILD" bundle.tar.gz
    tar -xf bundle.tar.gz
}

# musl_root: the bundle is at both places, and the image preloads a library that needs musl.
musl_root() {
    need_commands musl-gcc
    root_with root "$(TARGET_CC=musl-gcc target frames.c)" "$musl_loader"
    cp "$(TARGET_CC=musl-gcc target plugin.c -shared -fPIC -DWAIT=inside_wait)" root/preloaded.so
    mkdir root/{etc,opt,srv}
    for place in "${places[@]}"; do cp -al "$BATS_FILE_TMPDIR/pmprof" "root$place"; done
}

# The container shares the test's network. A sanitizer would insist on being loaded first.
as_an_image='.root.readonly = true | .linux.namespaces -= [{type: "network"}] |
    .process.capabilities = {} |
    .mounts += [{destination: "/tmp", type: "tmpfs"}] | .process.env += ["LD_PRELOAD=/preloaded.so",
    "PMPROF_DB=/tmp/pmprof.db", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"]'

inside() {
    runc exec --cap CAP_SYS_PTRACE "$id" "$@"
}

@test "it captures and reads the heap, from either place" {
    musl_root
    container musl root "$as_an_image" in-libc
    for place in "${places[@]}"; do
        run -0 --separate-stderr inside "$place/bin/pmprof-once" --pid 1 --format folded
        [[ $output == *";main;"*"in_libc;rest;pause"* && $output != *incomplete* ]]
        [[ $stderr == *"the native engine takes over"* ]]
        run -0 --separate-stderr inside "$place/bin/pmprof-heap" stats --pid 1 --format json
        holds '[.. | .allocator? // empty] == ["musl"] and any(.. | .rss_bytes?; . > 0)'
    done
}

@test "as the entry point, its daemon uploads by name over TLS, and leaves the command's environment alone" {
    musl_root
    mkdir -p root/etc/ssl/certs
    authorities=root$(curl-config --ca)
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=pmprof -addext subjectAltName=DNS:collector.test \
        -keyout key.pem -out "$authorities" 2>/dev/null
    background collector pmprof-collector --listen 127.0.0.1:0 --db fleet.db \
        --tls-cert "$authorities" --tls-key key.pem
    eventually grep -q listening collector.log
    port=$(grep -oP '127.0.0.1:\K\d+' collector.log)
    echo '127.0.0.1 collector.test' >root/etc/hosts
    echo 'hosts: resolve' >root/etc/nsswitch.conf
    for number in 0 1; do
        container "place$number" root "$as_an_image | .process.args = \$ARGS.positional" \
            -- "${places[number]}/bin/pmprof-daemon" "${brisk[@]}" --upload-interval 50ms \
            --upload "https://collector.test:$port" -- /app in-libc
        eventually has_rows fleet.db "SELECT 1 FROM v_samples JOIN v_frames USING (stack)
            WHERE experiments = '[\"place$number\"]' AND function = 'in_libc'"
        same "$(<"/proc/$pid/comm")" pmprof-daemon
        same "$(grep -z PRELOAD "/proc/$(pgrep -P "$pid" -x app)/environ" | xargs -0)" LD_PRELOAD=/preloaded.so
        runc delete --force "$id"
    done
    same "$(sql fleet.db 'SELECT DISTINCT service FROM v_captures')" app
}

@test "its own pmprof-malloc.so and pmprof-dac are found" {
    export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0
    ln -s "$BATS_FILE_TMPDIR"/pmprof/bin/* .
    ./pmprof-heap profile --sample-bytes 1 -o heap.json -- "$(target allocations.c)" once
    holds '.at_exit and any(.allocations[]; .bytes == 1024000)' heap.json

    cc -w -D_GNU_SOURCE -shared -fPIC -o libcoreclr.so "$top/tests/targets/fake_dotnet.c"
    cp libcoreclr.so libmscordaccore.so
    start env LD_PRELOAD="$PWD/libcoreclr.so" "$(target generated.c)"
    run -0 ./pmprof-once --pid "$pid" --engine native --format folded
    # Only the library itself can say this, once it is loaded in the sandbox.
    [[ $output == *"does not start"* ]]
}

@test "a bundle has notices for its libraries, and misuse is refused" {
    "$top/scripts/bundle" --from "$PMPROF_BUILD" pmprof
    for package in libc6 libiberty-dev libsqlite3-0 libstdc++6; do
        grep -q "^$package  *[a-z].*=" pmprof/NOTICE
        [[ -s pmprof/licenses/$package.copyright ]]
    done
    [[ -s pmprof/licenses/common-licenses/LGPL-2.1 ]]
    cp pmprof/bin/pmprof-once .
    run -1 ./pmprof-once --version
    [[ $output == *"not in its bundle"* ]]
    run -1 "$top/scripts/bundle" --from "$PMPROF_BUILD" pmprof
    [[ $output == *"pmprof exists"* ]]
    run -1 "$top/scripts/bundle" --from pmprof other
    [[ $output == *"not a directory in which pmprof was built"* ]]
}
