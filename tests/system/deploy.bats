#!/usr/bin/env bats
# The systemd units, the example configurations, and an installed tree that has moved.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

deploy=$top/share/deploy

setting() {
    sed -n "s/^$2=//p" "$deploy/systemd/$1.service"
}

as_the_unit() {
    with_only "$(setting pmprof-daemon CapabilityBoundingSet | sed 's/CAP_//g; s/ /,/g; s/.*/\L&/')" "$@"
}

@test "systemd has nothing to say against the units" {
    need_commands systemd-analyze
    for unit in "$deploy"/systemd/*.service; do
        sed "s|/usr/bin/pmprof|$PMPROF_BUILD/pmprof|" "$unit" >"${unit##*/}"
    done
    run -0 systemd-analyze verify --man=no --recursive-errors=no ./*.service
    same "$output" ""
}

@test "the capabilities of the daemon's unit open a deleted library, and let GDB be nobody" {
    need_root
    make_public "$(target plugin.c -shared -fPIC -DWAIT=inside_wait)"
    mv public/plugin public/libplugin.so
    cc -O2 -o public/app "$top/tests/targets/plugin.c" -Lpublic -lplugin -Wl,-rpath,"$public"
    printf '#!/bin/sh\nid -u >%s/user\nexec gdb "$@"\n' "$public" >public/spy
    chmod +x public/spy
    start setpriv --reuid 1234 --regid 1234 --clear-groups public/app
    rm public/libplugin.so
    as_the_unit pmprof-daemon --pid "$pid" --interval 1ms --count 1 --gdb "$public/spy"
    has_rows "$PMPROF_DB" "SELECT 1 FROM v_captures, v_frames
        WHERE engine = 'gdb' AND function = 'inside_wait' AND line > 0"
    same "$(<public/user)" 65534
}

@test "with those capabilities, pmprof-dac can be ended" {
    need_root
    cc -w -D_GNU_SOURCE -shared -fPIC -o libcoreclr.so "$top/tests/targets/fake_dotnet.c"
    cp libcoreclr.so libmscordaccore.so
    start env LD_PRELOAD="$PWD/libcoreclr.so" "$(target generated.c)"
    run -0 as_the_unit timeout 60 pmprof-once --pid "$pid" --engine native
    [[ $output == *"does not start"* ]]
}

@test "the daemon's example names every option, and runs with all of them on" {
    need_namespaces
    for option in $(pmprof-daemon --help | sed -nE 's/^  (-., |    )--([a-z-]+).*/\2/p'); do
        [[ $option =~ ^(help|usage|version)$ ]] ||
            grep -qE -- "^#?$option = |--${option}[ ,.]" "$deploy/daemon.conf" || same "" "$option"
    done
    [[ -n $option ]]
    echo secret | tee upload.token >pyroscope.password
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=pmprof -keyout key.pem -out ca.pem
    start_collector
    sed -E "s/^#([a-z])/\1/; s|/etc/pmprof|$PWD|; s|/var/lib/pmprof|$PWD|; s/:4681/:0/
        s|https://.*|$url|" "$deploy/daemon.conf" >all.conf
    for config in "$deploy/daemon.conf" all.conf; do
        background daemon pmprof-daemon --config "$config"
        eventually grep -q 'sampling every\|, line' daemon.log
        kill "-$(setting pmprof-daemon KillSignal)" "$pid"
        wait "$pid"
    done
    grep -q "into $PWD/pmprof.db, and uploading" daemon.log
}

@test "each of the collector's examples starts it" {
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=pmprof -keyout key.pem -out cert.pem
    echo one >upload.token
    echo two >read.token
    mapfile -t examples < <(sed -n '/^#OPTIONS/,/^$/s/^#//p' "$deploy/collector.env" |
        sed -z "s/\\\\\n//g; s|/etc/pmprof/collector|.|g" | cut -d '"' -f 2)
    same "${#examples[@]}" 2
    for example in "${examples[@]}"; do
        read -ra words <<<"$example"
        background collector pmprof-collector "${words[@]}" --listen 127.0.0.1:0
        eventually grep -q . collector.log
        finish "$pid"
    done
    grep -q 'listening on https' collector.log
}

@test "an installed tree finds its own libraries after it has moved" {
    # shellcheck disable=SC2016 # they are make's variables
    read -r programs libraries < <(echo 'places: ; @echo $(bindir) $(pkglibdir)' |
        MAKEFLAGS='' make -s --no-print-directory -C "$PMPROF_BUILD" -o Makefile -f Makefile -f - places)
    install -Dt "moved$programs" "$PMPROF_BUILD/pmprof-heap"
    install -Dt "moved$libraries" "$PMPROF_BUILD/pmprof-malloc.so"
    run -0 "moved$programs/pmprof-heap" profile -- printenv LD_PRELOAD
    [[ $output == *"$PWD/moved$libraries/pmprof-malloc.so"* ]]
}
