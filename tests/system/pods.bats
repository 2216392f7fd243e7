#!/usr/bin/env bats
# The Kubernetes manifests, run by runc as pods.jq translates them. The node is this test's PID
# namespace, and the cluster's network is a namespace that has only loopback.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

service=pmprof-collector.pmprof.svc
quick=(--engine=gdb --interval 50ms --max-overhead 100 --count 3)

in_cluster() {
    nsenter --net="$network" "$@"
}

is_asleep_as() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}

make_images() {
    local image
    for image in pmprof-agent pmprof-collector shop; do full_root "images/$image"; done
    install -Dt images/pmprof-agent/opt "$PMPROF_BUILD/pmprof-daemon"
    install -Dt images/pmprof-collector/opt "$PMPROF_BUILD/pmprof-collector"
}

make_secrets() {
    mkdir -p secrets/pmprof-{tokens,tls,upload}
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=pmprof -addext "subjectAltName=DNS:$service" \
        -keyout secrets/pmprof-tls/tls.key -out secrets/pmprof-tls/tls.crt 2>/dev/null
    cp secrets/pmprof-{tls/tls.crt,upload/ca.pem}
    echo up | tee secrets/pmprof-tokens/upload.token >secrets/pmprof-upload/upload.token
    echo down >secrets/pmprof-tokens/read.token
}

make_volumes() {
    local volume secret mode group
    while read -r volume secret mode group; do
        install -d -m 777 "$directory/volumes/$volume"
        [[ $secret == null ]] ||
            install -m "$(printf %o "$mode")" -g "$group" "secrets/$secret"/* "$directory/volumes/$volume"
    done < <(jq -r '(.securityContext.fsGroup // 0) as $group |
        .volumes[] | "\(.name) \(.secret.secretName) \(.secret.defaultMode // 420) \($group)"' "$name.json")
}

# pod MANIFEST NAME: makes NAME.json, which is its spec, and its volumes.
pod() {
    name=$2
    directory=$PWD/pods/$(md5sum <<<"$name" | cut -c 1-32)
    yq '.spec | select(.template) | .template.spec + {claims: .volumeClaimTemplates} |
        .volumes += [.claims[]?.metadata]' "$top/share/deploy/kubernetes/$1.yaml" >"$name.json"
    make_volumes
    install -Dm 644 <(echo "$name") "$directory/hostname"
    [[ $(jq .shareProcessNamespace "$name.json") == true ]] || return 0
    cp "$(command -v sleep)" pause
    background pause unshare --pid --fork --kill-child ./pause infinity
    eventually pgrep -P "$pid" -x pause
    shared=/proc/$(pgrep -P "$pid")/ns/pid
}

# prepare CONTAINER CHANGE [ARGUMENT...]: of the latest pod, whose spec CHANGE filters. Sets $id.
prepare() {
    id=$(sha256sum <<<"$unique $name $1 $2" | cut -c 1-64)
    install -D /dev/null "$directory/containers/$1/0"
    mkdir -p "bundles/$id"
    jq "$2" "$name.json" | jq -L "$BATS_TEST_DIRNAME" -f "$BATS_TEST_DIRNAME/pods.jq" --slurpfile profile "$profile" \
        --arg name "$name" --arg container "$1" --arg here "$PWD" --arg directory "$directory" \
        --arg cgroup "cri-containerd-$id.scope" --arg network "$network" --arg shared "${shared-}" \
        --args -- "${@:3}" >"bundles/$id/config.json"
}

# serve WORD CONTAINER CHANGE [ARGUMENT...]: starts it, and waits for the word in its log.
serve() {
    prepare "${@:2}"
    runc run --detach --bundle "bundles/$id" "$id" </dev/null >"$2.log" 2>&1 3>&-
    eventually grep -q "$1" "$2.log"
}

# sample CONTAINER CHANGE [ARGUMENT...]: runs an agent for a few wakes.
sample() {
    prepare "$1" "$2" "${quick[@]}" "${@:3}"
    runc run --bundle "bundles/$id" "$id" </dev/null
}

# probe KIND: as the kubelet would, of the latest pod, whichever kind of address that has.
probe() {
    local addresses=(127.0.0.1) address
    [[ ! -e /proc/net/if_inet6 ]] || addresses+=('[::1]')
    for address in "${addresses[@]}"; do
        in_cluster curl -fksS -o /dev/null "$(jq -r --arg kind "$1" --arg address "$address" '.containers[0] |
            .[$kind].httpGet as $get | (.ports[] | select(.name == $get.port).containerPort) as $port |
            "\($get.scheme // "http")://\($address):\($port)\($get.path)"' "$name.json")" || return
    done
}

start_cluster() {
    need_root
    need_commands runc yq ip curl
    [[ -e $profile ]] || skip "needs $profile, which scripts/check --all installs"
    make_images
    make_secrets
    echo "127.0.0.1 $service" >hosts
    background network unshare --net sh -c 'ip link set lo up && exec sleep infinity'
    eventually is_asleep_as "$pid" sleep
    network=/proc/$pid/ns/net
    pod collector collector-0
    serve listening collector .
    probe readinessProbe
    fleet=$directory/volumes/store/fleet.db
}

# has_arrived LABELS: the collector has captures by GDB with those labels, and only whole stacks.
has_arrived() {
    same "$(sql -readonly "$fleet" "SELECT DISTINCT engine, labels FROM v_captures" |
        sed 's/"\(container\|container_pid\|pid\)":"[0-9a-f]*",\?//g')" "gdb|$1"
    # shellcheck disable=SC2016 # it is the inner shell's
    run -0 in_cluster unshare --mount sh -c 'mount --bind hosts /etc/hosts && exec "$@"' - \
        pmprof-report A --type wall --format folded --server "https://$service:4680" \
        --token-file secrets/pmprof-tokens/read.token --ca-file secrets/pmprof-upload/ca.pem
    [[ $output == *";idle_worker;"* && $output != *incomplete* ]]
}

without() {
    echo "(.. | .add? // empty) -= [\"$1\"]"
}

added() {
    jq -r '[.. | .add? // empty] | add | join(" ")' "$name.json"
}

@test "the DaemonSet profiles another pod, and needs each of its capabilities" {
    start_cluster
    pod sidecar shop-7d9f
    serve ready shop 'del(.shareProcessNamespace)' idle
    pod daemonset agent-x2k
    sample agent . --exclude collector
    has_arrived '{"container_name":"shop","host":"node-1","pod":"shop-7d9f","service":"shop"}'

    printf '#!/bin/sh\necho "$(id -u):$(id -g)" >/var/lib/pmprof/user\n' >images/pmprof-agent/opt/spy
    chmod +x images/pmprof-agent/opt/spy
    # user_of_gdb CHANGE
    user_of_gdb() {
        rm -f "$directory/volumes/store/user"
        sample agent "$1" --exclude collector --gdb spy >&2
        cat "$directory/volumes/store/user"
    }
    same "$(user_of_gdb .)" 65534:65534
    for capability in $(added); do
        if [[ $capability == SET?ID ]]; then
            [[ $(user_of_gdb "$(without "$capability")") == 0:* ]]
        else
            run -1 sample agent "$(without "$capability")"
            [[ $output == *"cannot attach"*"$capability"* ]]
        fi
    done

    serve sampling agent .
    probe livenessProbe
}

@test "the sidecar profiles its own pod, and needs each of its capabilities" {
    start_cluster
    pod sidecar shop-7d9f
    serve ready shop . idle
    sample pmprof .
    has_arrived '{"container_name":"shop","host":"node-1","namespace":"shop","pod":"shop-7d9f","service":"shop"}'
    for capability in $(added); do
        run -1 sample pmprof "$(without "$capability")"
        [[ $output == *"cannot attach"*"$capability"* ]]
    done
    # It sees its memory limit from inside. AddressSanitizer alone would pass this one.
    [[ -z $PMPROF_SANITIZE ]] || return 0
    run -1 sample pmprof '.initContainers[0].resources.limits.memory = "24Mi"'
    [[ $output == *"wakes are skipped"* ]]
}

@test "as the program's user, the sidecar needs no capability" {
    start_cluster
    pod sidecar shop-7d9f
    serve ready shop . idle
    sample pmprof '.initContainers[0].securityContext |= del(.runAsUser, .runAsGroup, .capabilities.add)'
    has_arrived '{"container_name":"shop","host":"node-1","namespace":"shop","pod":"shop-7d9f","service":"shop"}'
}
