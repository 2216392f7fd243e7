#!/usr/bin/env bats
# Stores that are damaged, may not be written to, or have awkward names.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# copy_store FILE: it has 24 captures. The first ten are of one process, and in the experiment A.
copy_store() {
    install -m 644 "$top/tests/fixtures/store-v1-full.db" "$1"
}

reads_a() {
    same "$("$@" A --format folded)" $'main;serve 60\nmain;serve;parse 20'
}

@test "a damaged row is named to readers, and holds up only the captures that use it" {
    start_collector
    while IFS='|' read -r harm count reason; do
        rm -f bad.db*
        copy_store bad.db
        sql bad.db "$harm"
        run -1 pmprof-daemon --db bad.db --drain --upload "$url"
        [[ $output =~ ([0-9]+)\ added,\ ([0-9]+)\ already\ there,\ $count\ set\ aside,\ 0\ left ]]
        same $((BASH_REMATCH[1] + BASH_REMATCH[2])) $((24 - count))
        run -0 pmprof-daemon --db bad.db --list-set-aside
        [[ $output == *"$count capture"*" for $url"*"the store is damaged: $reason"* ]]
        [[ $harm == *"FROM processes"* ]] || {
            run -1 pmprof-report --db bad.db --type wall
            [[ $output == *"store bad.db is damaged"* ]]
        }
    done <<'END'
DELETE FROM frames WHERE function LIKE 'Cart%'|2|a row is missing
DELETE FROM processes WHERE pid = 102|10|a row is missing
UPDATE processes SET labels = '{"host' WHERE pid = 101|10|the labels of a process
UPDATE stacks SET frames = '[1,x]' WHERE frames = '[]'|1|a stack cannot be read
UPDATE experiment_sets SET experiments = '["B' WHERE experiments = '["B"]'|10|a set of experiments
UPDATE captures SET weight = 9e999 WHERE id = 23|1|a capture has no valid weight
UPDATE samples SET count = -1 WHERE capture = 1|1|a sample has no valid
END
    # None was sent in a damaged form, or it would have kept the sound one out.
    sql collector.db <"$top/tests/fixtures/views.sql" | diff - "$top/tests/fixtures/views-v1-full.txt"
}

@test "a damaged stack does not keep old captures from being dropped" {
    copy_store collector.db
    sql collector.db "UPDATE stacks SET frames = '[1,x' WHERE frames = '[]';
        UPDATE captures SET time_us = $EPOCHSECONDS * 1000000 WHERE id = 23"
    background collector pmprof-collector --listen 127.0.0.1:0 --db collector.db --retention 1h
    eventually has_rows collector.db 'SELECT 1 WHERE (SELECT count(*) FROM processes) = 1'
    same "$(sql collector.db 'SELECT pid FROM v_captures')" 9
    same "$(sql collector.db 'SELECT count(*) FROM managed_heaps WHERE capture <> 23')" 0
}

@test "a damaged page is called that" {
    copy_store bad.db
    page=$(sql bad.db "SELECT rootpage FROM sqlite_master WHERE name = 'samples'")
    dd if=/dev/zero of=bad.db bs=4096 seek=$((page - 1)) count=1 conv=notrunc status=none
    run -1 pmprof-report A --db bad.db
    [[ $output == *"store bad.db is damaged"*"Fix: "* ]]
}

@test "a store's name is only a name, also through a link" {
    for name in ':memory:' 'file:a?mode=memory#b' '100%25 ü.db'; do
        copy_store "./$name"
        reads_a pmprof-report --db "$name"
    done
    ln -s :memory: link.db
    reads_a pmprof-report --db link.db
    run -2 pmprof-report link.db
    [[ $output == *"link.db is a store"*"--db"* ]]
}

@test "a user who may only read a store can, and leaves nothing that locks its owner out" {
    need_root
    make_public "$PMPROF_BUILD"/pmprof-{report,daemon}
    copy_store "$public/open.db"
    reads_a as_nobody "$public/pmprof-report" --db "$public/open.db"
    same "$(echo "$public"/open.db*)" "$public/open.db"

    mkdir -m 755 closed
    copy_store closed/a.db
    reads_a as_nobody "$public/pmprof-report" --db closed/a.db
    chmod 666 closed/a.db
    start_collector
    run -1 as_nobody "$public/pmprof-daemon" --db closed/a.db --drain --upload "$url"
    [[ $output == *"Fix: SQLite makes files beside it"* ]]

    # With a writer at work, its log counts too.
    chmod 644 closed/a.db
    background collector pmprof-collector --listen 127.0.0.1:0 --db closed/a.db
    eventually grep -q listening collector.log
    sql closed/a.db 'UPDATE samples SET count = 2 * count'
    same "$(as_nobody "$public/pmprof-report" --db closed/a.db A --format folded)" $'main;serve 120\nmain;serve;parse 40'
}

clean_up() {
    ! mountpoint -q frozen || umount frozen
}

@test "a store on a read-only file system is read" {
    need_root
    mkdir frozen
    copy_store frozen/a.db
    mount --bind -o ro frozen frozen
    reads_a pmprof-report --db frozen/a.db
}

@test "a store that changes under a reader who can take no lock gives no answer" {
    need_root
    make_public "$PMPROF_BUILD/pmprof-diff"
    copy_store a.db
    mkfifo -m 666 a.folded
    # It opens the store, and then waits for its first side.
    background diff as_nobody "$public/pmprof-diff" --db a.db ./a.folded B
    {
        sql a.db 'UPDATE samples SET count = 2 * count'
        echo 'main 1'
    } >a.folded
    wait "$pid" || echo "status $?" >>diff.log
    [[ $(<diff.log) == *"store a.db changed while it was read"*"status 1" ]]
}

@test "a daemon that shares a collector's store drops nothing from it, once that has taken an upload" {
    start "$(target threads.c)" idle
    start_collector
    wake() { pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --db collector.db --retention 1h "$@"; }
    count() { sql collector.db 'SELECT count(*) FROM captures'; }
    age() { sql collector.db 'UPDATE captures SET time_us = time_us - 7200000000'; }
    wake --upload "$url"
    age
    wake
    same "$(count)" 1

    copy_store host.db
    pmprof-daemon --db host.db --drain --upload "$url"
    age
    run -0 wake --max-db-size 256K
    [[ $output == *"a collector keeps uploads in collector.db too"* ]]
    same "$(count)" 26
}

@test "no result is written over a store" {
    copy_store ab.db
    run -2 pmprof-report A --db ab.db -o ab.db --format text
    [[ $output == *"ab.db is a store"* ]]
    reads_a pmprof-report --db ab.db
}
