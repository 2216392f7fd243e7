#!/usr/bin/env bats
# make install, uninstall and dist. scripts/check-install tries them in a fresh root.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

in_build() {
    MAKEFLAGS='' make -s -C "$PMPROF_BUILD" "$@" >/dev/null
}

@test "a prefix with a space, given at install time and staged in DESTDIR, runs the main job" {
    prefix="$PWD/my programs"
    in_build install DESTDIR="$PWD/stage" prefix="$prefix"
    [[ ! -e $prefix ]]
    mv "stage$prefix" "$prefix"
    same "$(find stage ! -type d)" ""
    cc -O2 -g -pthread -o demo-service "$top/share/demo/service.c"
    PATH=$prefix/bin:$PATH "$top/tests/install/main-job" "$PWD/demo-service" 2 3>&-

    units=("$prefix"/lib/systemd/system/*)
    same "$(grep -hE '^(ExecStart|EnvironmentFile)=' "${units[@]}")" "\
EnvironmentFile=-$prefix/etc/pmprof/collector.env
ExecStart=\"$prefix/bin/pmprof-collector\" \$OPTIONS
ExecStart=\"$prefix/bin/pmprof-daemon\" --config \"$prefix/etc/pmprof/daemon.conf\""
}

@test "an edited configuration outlasts install and uninstall, and nothing else does" {
    place=(DESTDIR="$PWD/a stage" prefix='/opt/my programs')
    config='a stage/opt/my programs/etc/pmprof/daemon.conf'
    mkdir -p "${config%/*}"
    echo 'interval = 1m' >"$config"
    in_build install "${place[@]}"
    [[ -f ${config%/*}/collector.env ]]
    in_build uninstall "${place[@]}"
    same "$(find 'a stage' ! -type d)" "$config"
    same "$(cat "$config")" 'interval = 1m'
}

@test "the tarball has every file of the sources" {
    # shellcheck disable=SC2016 # they are make's variables
    in_build --eval 'listed: ; printf "%s\n" $(DISTFILES:$(srcdir)/%=%) >"$(to)"' listed to="$PWD/listed"
    cd "$top"
    # What is listed is not entered, so a whole folder counts.
    mapfile -t listed < <(sed 's/^/-o\n-path\n/' "$OLDPWD/listed")
    same "$(find debian docs include man scripts share src tests \( -name '*~' "${listed[@]}" \) -prune \
        -o ! -type d -print)" ""
}
