#!/usr/bin/env bats
# What can be tested of AArch64 on another processor.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

flags() {
    echo -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers -Werror -I"$top/src" \
        "$(pkg-config --cflags glib-2.0)"
}

@test "what touches the processor cross-compiles" {
    need_commands aarch64-linux-gnu-gcc
    # The libraries' headers are the same on both processors.
    for source in "$top"/src/{arch,capture,memory,inject,unwind,arch/aarch64}/*.c "$top/src/gdb/core.c" \
        "$top/src/corefile/notes_writer.c"; do
        # shellcheck disable=SC2046 # the flags are words
        aarch64-linux-gnu-gcc $(flags) -idirafter /usr/include -c "$source"
    done
    readelf -h registers.o | grep -q AArch64
}

@test "snapshots recorded under emulation unwind, with and without tables and registers" {
    need_commands aarch64-linux-gnu-gcc qemu-aarch64
    # shellcheck disable=SC2046,SC2086 # the flags are words
    cc $(flags) $PMPROF_SANITIZE -fPIE -pie -o replay "$top/tests/targets/aarch64/replay.c" \
        "$top"/src/arch/aarch64/*.c "$PMPROF_BUILD/libpmprof.a" \
        $(pkg-config --libs glib-2.0 jansson libdw zlib liblzma) -liberty -lm
    for variant in -g "-g -mbranch-protection=standard" "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables"; do
        # shellcheck disable=SC2086 # the flags are words
        program=$(TARGET_CC=aarch64-linux-gnu-gcc target aarch64/record.c -static $variant)
        qemu-aarch64 "$program" >snapshot
        for registers in all resting; do
            run -0 ./replay "$program" "$registers" <snapshot
            [[ $output == "_start;"*";main;sort;qsort"*";compare;with_buffer;"*"with_alloca;record 1" ]]
            [[ $variant == -g0* || $output == *";with_buffer;inlined;with_alloca;"* ]]
        done
    done
}

@test "a sleeping thread's thread-locals are found under emulation" {
    need_commands aarch64-linux-gnu-gcc qemu-aarch64
    # shellcheck disable=SC2046,SC2086 # the flags are words
    cc $(flags) $PMPROF_SANITIZE -o locate "$top/tests/targets/aarch64/locate.c" \
        "$top"/src/arch/aarch64/*.c "$PMPROF_BUILD/libpmprof.a" $(pkg-config --libs glib-2.0 libdw) -lm
    program=$(TARGET_CC=aarch64-linux-gnu-gcc target aarch64/locals.c)
    start qemu-aarch64 -L /usr/aarch64-linux-gnu "$program"
    read -r tid sp address <target.log
    run -0 ./locate "$program" "$pid" "$tid" "$sp"
    same "${lines[*]}" "$address $address"
}
