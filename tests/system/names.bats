#!/usr/bin/env bats
# One function has one name, however it was compiled and linked.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

sources=$top/tests/targets

has_stacks() {
    stacks --engine native "${@:2}"
    # shellcheck disable=SC2053 # it is a pattern
    [[ $output == $1 ]]
}

# gives PROGRAM PATTERN [OPTION...]: the program comes to have these stacks, which stay in $output.
gives() {
    start "$1"
    eventually has_stacks "${@:2}" || same "$output" "$2"
    kill "$pid"
}

# Zeroes e_shoff, e_shnum and e_shstrndx.
copy_without_sections() {
    cp --remove-destination "$1" "$2"
    head -c 8 /dev/zero | dd of="$2" bs=1 seek=40 conv=notrunc status=none
    head -c 4 /dev/zero | dd of="$2" bs=1 seek=60 conv=notrunc status=none
}

@test "a PLT entry has the name of its function, from each linker, with IBT, and without sections" {
    need_commands ld.lld mold
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    for flags in bfd{,\ -Wl\,-z\,ibtplt}{,\ -DTAKE_ADDRESS} lld{,\ -Wl\,-z\,force-ibt} \
        mold{,\ -Wl\,-z\,ibt,\ -DTAKE_ADDRESS}; do
        # shellcheck disable=SC2086 # the flags are words
        program=$(target plt_loop.c -rdynamic -Wl,-z,norelro -fuse-ld=$flags 2>/dev/null)
        gives "$program" "_start;*;main;getppid@plt 1"
        copy_without_sections "$program" app
        gives ./app "_start;*;main;getppid@plt 1"
    done
}

@test "without section headers, the loader's symbols name functions, by either hash table" {
    for style in gnu sysv; do
        library=$(target plugin.c -shared -fPIC -DWAIT=await_plugin -Wl,--hash-style=$style)
        cp --remove-destination "$library" libplugin.so
        cc -O2 -o whole "$sources/plugin.c" -L. -lplugin -rdynamic \
            -Wl,--hash-style=$style,-rpath,"$PWD"
        copy_without_sections whole app
        copy_without_sections "$library" libplugin.so
        gives ./app "_start;*;main;plugin_run;await_plugin;pause 1"
    done
}

@test "lambdas, local classes and templates over them keep their names when they are inlined" {
    need_commands clang++
    for compiler in g++ clang++; do
        "$compiler" -O2 -g -DINLINE=noinline -o called "$sources/inlining.cc"
        "$compiler" -O2 -g -DINLINE=always_inline -o inlined "$sources/inlining.cc"
        gives ./called "*;main;depot::run<main::*::Clerk::fetch;*::Mode)1, 3>::label;*;rest;pause 1"
        called=$output
        gives ./inlined "*;rest;pause 1"
        same "$output" "$called"
    done
}

@test "with -g1 or -gline-tables-only, an inlined function has the name of its copy" {
    need_commands clang++
    door='(anonymous namespace)::Door::open' gate='(anonymous namespace)::Gate::open'
    for compiler in "g++ -g1" "clang++ -gline-tables-only"; do
        $compiler -O2 -pthread -o app "$sources/both_ways.cc"
        gives ./app "*;pause 1*;pause 1*;pause 1"
        same "$(sed -E 's/.*;(main|start_thread);//' <<<"$output" | sort)" "$door;rest;pause 1
$gate;open;$door;rest;pause 1
$gate;open;$door;rest;pause 1"
    done
}

@test "Rust's manglings give the same names" {
    need_commands rustc
    expected='paths::main;paths::Shelf::visit;paths::Shelf::visit::{{closure}};paths::Stock::audit'
    expected+=';<paths::Shelf as paths::Stock>::count;<[_] as paths::Stock>::count;core::mem::drop'
    expected+=';core::ptr::drop_in_place<paths::Shelf>;core::ptr::drop_in_place<paths::Alarm>'
    expected+=';<paths::Alarm as core::ops::drop::Drop>::drop'
    for flags in "legacy -Zunstable-options" v0; do
        # shellcheck disable=SC2086 # the flags are words
        RUSTC_BOOTSTRAP=1 rustc -O -g -Csymbol-mangling-version=$flags -o app \
            "$sources/runtimes/paths.rs"
        gives ./app "*;std::thread::*park*"
        same "$(grep -o 'paths::main;.*Drop>::drop;std' <<<"$output")" "$expected;std"
    done
}

# split_build COMPILER FLAG...: ./app, of two units, with their .dwo files in ./objects.
split_build() {
    mkdir -p objects
    "$@" -O2 -g -gsplit-dwarf -c -o objects/first.o -Dmain=other "$sources/both_ways.cc"
    "$@" -O2 -g -gsplit-dwarf -c -o objects/second.o -DINLINE=always_inline "$sources/inlining.cc"
    "$1" -pthread -o app objects/{first,second}.o
}

with_inlined_calls="*;main;depot::run<main::*::Clerk::fetch;*::Mode)1, 3>::label;*;rest;pause 1"

@test "split DWARF 4 and 5 has the inlined calls and their lines, in .dwo files or a package" {
    need_commands clang++ dwp llvm-dwp
    for build in "dwp g++ -gdwarf-4" "- g++ -gdwarf-5" "llvm-dwp clang++ -gdwarf-4" \
        "llvm-dwp clang++ -gdwarf-5 -ffunction-sections"; do
        rm -f app*
        # shellcheck disable=SC2086 # the flags are words
        split_build ${build#* }
        start ./app
        eventually has_stacks "$with_inlined_calls"
        expected=$output
        if [[ $build != -* ]]; then
            "${build%% *}" -o app.dwp objects/*.dwo
            rm -r objects
        fi
        stacks --engine native
        same "$output" "$expected"
        capture --engine native
        line=$(grep -n 'Clerk().fetch' "$sources/inlining.cc" | cut -d : -f 1)
        holds "any(.captures[0].threads[0].frames[]; .line == $line and .inlined and
            (.file | endswith(\"/inlining.cc\")))"
        kill "$pid"
    done
}

@test "a .dwo file is taken only from the same build, and only if it is a regular file" {
    split_build g++
    mkdir kept
    mv objects/second.dwo kept
    cp objects/first.dwo objects/second.dwo
    gives ./app "*;main;rest;pause 1"
    rm objects/second.dwo
    mkfifo objects/second.dwo app.dwp
    gives ./app "*;main;rest;pause 1"
    gives ./app "$with_inlined_calls" --debug-dir kept
}

@test "a .dwo file is looked for in the target's root, and not in pmprof's" {
    need_root
    split_build g++
    mkdir inside
    start unshare --mount sh -c 'mount --bind inside objects && exec ./app'
    eventually has_stacks "*;main;rest;pause 1"
    mv objects/second.dwo inside
    has_stacks "$with_inlined_calls"
}

@test "a PLT entry is named in a binary that can only be read from memory" {
    need_root
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    make_public "$(target plt_loop.c -rdynamic -Wl,-z,norelro)" "$PMPROF_BUILD/pmprof-once"
    start setpriv --reuid 65534 --regid 65534 --clear-groups /lib64/ld-linux-x86-64.so.2 \
        "$public/plt_loop"
    rm "$public/plt_loop"
    in_plt() {
        run -0 as_nobody "$public/pmprof-once" --pid "$pid" --engine native --format folded
        [[ $output == *";main;getppid@plt 1" ]]
    }
    eventually in_plt
}
