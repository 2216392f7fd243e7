#!/usr/bin/env bats
# The Debian packages, from a tree that scripts/check-vm has compiled. Only that script runs this.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

@test "the packages are made and installed, and do the main job" {
    [[ -n ${PMPROF_TEST_GUEST-} ]]
    cd "$top/build/package"
    DPKG_DEB_COMPRESSOR_TYPE=none debian/rules binary
    dpkg --install ../pmprof-*.deb
    same "$(dpkg-query --show -f '${Architecture}' pmprof-agent)" "$(dpkg --print-architecture)"
    [[ $(dpkg-query --show -f '${Depends}' pmprof-agent) == *libdw1* ]]
    PATH=/usr/bin "$top/tests/install/main-job" "$(target ../../share/demo/service.c)" 3
}
