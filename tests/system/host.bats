#!/usr/bin/env bats
# One daemon for all containers.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

least=(setpriv --bounding-set "-all,+sys_ptrace,+dac_read_search" --inh-caps -all)

sampled() {
    sql "$PMPROF_DB" 'SELECT experiment FROM v_experiments ORDER BY 1' | xargs
}

has_samples() {
    has_rows "$PMPROF_DB" "SELECT 1 FROM v_samples JOIN v_frames USING (stack)
        WHERE experiments = '[\"$1\"]' AND function LIKE 'only_in_%'"
}

@test "twelve mixed containers come and go, and every stack is under the right one" {
    need_commands musl-gcc
    need_tool glibc-2.17/x86_64-conda-linux-gnu/sysroot
    mkdir upper work overlay
    # Each container's program has a function of its own.
    program() { target threads.c "-Didle_worker=only_in_$name" "$@"; }
    start "$(target threads.c)" idle
    background daemon "${least[@]}" pmprof-daemon --host --interval 1s --max-overhead 100 --engine gdb
    daemon=$pid
    names=()
    for number in {0..11}; do
        name=box$number root=root$number change=.
        case $((number % 4)) in
        0) root_with "$root" "$(program -static)" && change='.root.readonly = true' ;;
        1) root_with "$root" "$(TARGET_CC=musl-gcc program)" "$musl_loader" ;;
        2)
            root_with "$root" "$(program --sysroot="$tool" -B"$tool/usr/lib64" -L"$tool/usr/lib64")"
            mkdir "$root/lib64"
            cp -L "$tool"/lib64/{ld-linux-x86-64.so.2,libc.so.6,libpthread.so.0} "$root/lib64"
            ;;
        3) root_with "$root" "$(program)" "${glibc_files[@]}" ;;
        esac
        if ((number == 11)); then
            mount -t overlay overlay -o "lowerdir=$root,upperdir=upper,workdir=work" overlay
            root=overlay
        fi
        container "$name" "$root" "$change" idle
        names+=("$name")
        if ((number >= 6)); then
            eventually has_samples "box$((number - 6))"
            runc delete --force "box$((number - 6))-$unique"
        fi
    done
    for name in "${names[@]}"; do eventually has_samples "$name"; done
    finish "$daemon"
    same "$(sql "$PMPROF_DB" "SELECT DISTINCT container, experiments, function
        FROM v_captures JOIN v_samples USING (capture) JOIN v_frames USING (stack)
        WHERE function LIKE 'only_in_%'" | sort)" \
        "$(for name in "${names[@]}"; do echo "$name-$unique|[\"$name\"]|only_in_$name"; done | sort)"
    same "$(sql "$PMPROF_DB" "SELECT count(*) FROM v_captures WHERE container IS NULL OR engine <> 'gdb'")" 0
    same "$(grep -vc 'sampling every\|no container to sample\|sampling less often' daemon.log)" 0
}

@test "a Kubernetes container gets its pod, name and namespace, and filters choose by them" {
    static_root root
    hex=$(sha256sum <<<"$unique" | cut -c 1-64)
    uid=11111111-2222-3333-4444-555555555555
    mkdir -p "pods/$uid/containers/cart" root/var/run/secrets/kubernetes.io/serviceaccount
    touch "pods/$uid/containers/cart/1a2b"
    echo shop >root/var/run/secrets/kubernetes.io/serviceaccount/namespace
    install -D <(echo cart-7d9f) root/etc/hostname
    container pod root ".linux.cgroupsPath = \"cri-containerd-$hex.scope\" |
        .process.env += [\"HOSTNAME=0.0.0.0\"] | .mounts += [{destination: \"/dev/termination-log\",
        source: \"$PWD/pods/$uid/containers/cart/1a2b\", options: [\"bind\"]}]" idle
    capture --engine gdb
    holds ".captures[0].labels | del(.host, .pid) == {container: \"$hex\", container_name: \"cart\",
        container_pid: \"1\", pod: \"cart-7d9f\", namespace: \"shop\", service: \"cart\"}"
    echo '# Kubernetes-managed hosts file (host network).' >root/etc/hosts
    capture --engine native
    holds '.captures[0].labels.pod != "cart-7d9f"'
    rm root/etc/hosts
    container web root '.process.env += ["OTEL_SERVICE_NAME=front"]' idle
    container db root . idle
    while IFS='|' read -r expected options; do
        rm -f "$PMPROF_DB"
        read -ra words <<<"$options"
        "${least[@]}" pmprof-daemon "${words[@]}" "${brisk[@]}" --count 15 </dev/null
        same "$(sampled)" "$expected"
    done <<END
db pod web|--host
pod|--container ${hex:0:12}
pod|--container cart --pid 1
db pod|--container cart-7d9f --container db-$unique
pod web|--host --include namespace=sh* --include service=front
db|--host --exclude web* --exclude cart
|--container absent
END
}

@test "an unprivileged Podman container has its name" {
    need_commands podman
    static_root root
    background podman podman --root "$PWD/storage" --runroot "$(mktemp -d)" --tmpdir "$PWD/state" --storage-driver vfs \
        --runtime runc --cgroup-manager cgroupfs --events-backend none run --rm --name "shop-$unique" --network none \
        --ulimit nofile=1024 --ulimit nproc=1024 --rootfs "$PWD/root" /app idle
    eventually grep -q ready podman.log
    run -0 --separate-stderr pmprof-once --container "shop-$unique" --format json --engine native
    kill -KILL "$(jq '.captures[0].pid' <<<"$output")"
    holds ".captures[0].labels | .container_name == \"shop-$unique\" and .service == \"app\""
    wait "$pid" || true
}

@test "an agent in a container of its own gives the host's name, and Docker's names" {
    static_root root
    hex=$(sha256sum <<<"agent $unique" | cut -c 1-64)
    container shop root ".linux.cgroupsPath = \"docker-$hex.scope\"" idle
    echo node-7 >hostname
    # PID 1 has these mounts too, and the agent will not.
    mount --bind hostname /etc/hostname
    mount -t tmpfs none /var/lib
    install -D <(echo '{"Name": "/shop-1"}') "/var/lib/docker/containers/$hex/config.v2.json"
    # shellcheck disable=SC2016 # they are the inner shell's
    run -0 --separate-stderr unshare --uts --mount sh -c 'hostname 3f9c2a && umount /var/lib /etc/hostname && exec "$@"' - \
        pmprof-once --pid "$pid" --engine native --format json
    umount /var/lib /etc/hostname
    holds '.captures[0].labels | .host == "node-7" and .container_name == "shop-1"'
}

@test "a slow container delays no other, and each has its own schedule and experiment file" {
    full_root slow
    static_root quick
    printf '#!/bin/sh\ntouch /tmp/hanging\nexec sleep 600\n' >slow/spy
    chmod +x slow/spy
    echo from-file >quick/experiment
    container slow slow "$host_usr" idle
    container one quick '.process.env = []' idle
    container two quick '.process.env = []' idle
    background daemon pmprof-daemon --host --interval 50ms --max-overhead 100 --engine gdb --gdb-from target \
        --gdb /spy --gdb-timeout 10m --experiment-file /experiment
    eventually test -e slow/tmp/hanging
    before=$(sql "$PMPROF_DB" 'SELECT count(*) FROM v_captures')
    eventually has_rows "$PMPROF_DB" "SELECT 1 FROM v_captures WHERE capture > $before + 20"
    finish "$pid"
    same "$(sampled)" from-file
    # Two containers on one schedule would take turns.
    has_rows "$PMPROF_DB" 'SELECT 1 FROM v_captures a JOIN v_captures b
        ON b.capture = a.capture + 1 AND b.container = a.container'
    same "$(sql "$PMPROF_DB" 'SELECT count(DISTINCT container) FROM v_captures')" 2
}

@test "a filter holds even if a container's first process cannot be read" {
    static_root root
    hex=$(sha256sum <<<"$unique" | cut -c 1-64)
    container shy root ".linux.cgroupsPath = \"docker-$hex.scope\" | .process.user = {uid: 0, gid: 0} |
        .process.capabilities = {} | .process.env += [\"OTEL_SERVICE_NAME=vault\"]" not-dumpable
    runc exec --detach "$id" /app idle </dev/null >second.log 2>&1 3>&-
    eventually grep -q ready second.log
    with_only kill pmprof-daemon --host --exclude service=vault "${brisk[@]}" --count 5
    same "$(sampled)" ""
    with_only kill pmprof-daemon --host --include service=vault "${brisk[@]}" --count 5
    same "$(sampled)" shy
}

@test "with mounts of its own, as under systemd, the daemon takes no mere sandbox for a container" {
    static_root root
    container real root . idle
    PMPROF_EXPERIMENT=sandbox start unshare --pid --fork --kill-child root/app idle
    unshare --mount pmprof-daemon --host "${brisk[@]}" --count 15
    same "$(sampled)" real
}
