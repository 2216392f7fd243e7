#!/usr/bin/env bats
# What holds for every language: experiments, request counts, and interpreters that are not read.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

services=$top/tests/targets/services

# counts_with SCRIPT: records a container whose shell keeps its count in $file by that script.
counts_with() {
    full_root root
    # shellcheck disable=SC2016 # they are the inner shell's
    echo 'file=/tmp/pmprof-$$.requests; '"$1" >root/count.sh
    container counting root "$host_usr | .process.args |= .[1:]" /bin/bash count.sh
    pmprof-once --pid "$pid" --duration 1.5 --db counted.db >/dev/null 2>errors
    requests=$(sql counted.db 'SELECT CAST(total(requests) AS INTEGER) FROM v_usage')
}

# names_cause LANGUAGE FUNCTION
names_cause() {
    pmprof-diff "$1-A" "$1-B" --format json >diff.json 2>/dev/null &&
        holds ".unit == \"seconds_per_request\" and .total.significant and .total.delta > 0 and
            [.functions[] | select(.cause and .delta > 0) | .name] == [\"$2\"]" diff.json >/dev/null
}

@test "one host daemon samples Python, Java and Node.js in containers, and each diff names the change" {
    need_commands javac
    need_tool node-22
    full_root root
    mkdir root/node
    cp "$services"/shop.{py,js} root
    javac -d root "$services/Shop.java"
    java=$(realpath "$(command -v java)")
    change="$host_usr | .process.args |= .[1:] | .mounts += [
        {destination: \"/tmp\", type: \"tmpfs\"},
        {destination: \"/etc\", source: \"/etc\", options: [\"rbind\", \"ro\"]},
        {destination: \"/node\", source: \"$tool\", options: [\"rbind\", \"ro\"]}]"
    for side in A:1 B:6; do
        container "python-${side%:*}" root "$change" /usr/bin/python3 shop.py "${side#*:}"
        container "java-${side%:*}" root "$change" "$java" Shop "${side#*:}"
        container "node-${side%:*}" root "$change" /node/bin/node shop.js "${side#*:}"
    done
    background daemon pmprof-daemon --host --interval 1s --burst 0.5 --max-overhead 100 --engine native
    all_named() {
        sleep 1
        names_cause python Cart.verify && names_cause java Shop.verify && names_cause node verify
    }
    TEST_PATIENCE=180 eventually all_named
    finish "$pid"
    same "$(grep -vc 'sampling every\|sampling less often\|not stopped' daemon.log)" 0
}

@test "each line that the docs show for counting requests is in a service of that test" {
    # shellcheck disable=SC2016 # they are Markdown's backquotes
    sed -n '/^```\(python\|java\|js\)$/,/^```$/{/^```/d;s/^ *//;/./p}' "$top/docs/experiments.md" >shown
    (($(wc -l <shown) > 12))
    same "$(grep -vxFf <(sed 's/^ *//' "$services"/*) shown)" ""
}

# shellcheck disable=SC2016 # they are the inner shell's
@test "a count may have a line end and spaces, and its file may be written anew each time" {
    counts_with 'echo ready; while :; do printf " %d\r\n" $((++n)) >$file; sleep 0.01; done'
    ((requests > 0 && requests < 200))
    run -1 grep 'no request counts' errors
}

# shellcheck disable=SC2016 # they are the inner shell's
@test "a file that holds no count is refused with the reason" {
    counts_with 'echo served: 12 >$file; echo ready; while :; do :; done'
    same "$requests" 0
    same "$(grep -c 'must hold one whole number' errors)" 1
}

@test "a count that an earlier process left is not read" {
    # shellcheck disable=SC2016 # they are the inner shell's
    counts_with 'echo junk >$file; touch -d yesterday $file; echo ready; while :; do :; done'
    run -1 grep 'no request counts' errors
}

@test "Perl, Ruby and PHP give their native stacks, and one line that says so" {
    need_commands ruby php
    while read -r name function command; do
        eval "start $command"
        record 0.3 2>errors
        same "$(grep -c "runs $name, which pmprof does not read" errors)" 1
        holds "all(.captures[].threads[0]; .complete and any(.frames[]; .function == \"$function\"))" \
            recording.json
    done <<'END'
Perl Perl_runops_standard perl -e '$| = 1; print "ready\n"; sleep 100'
Ruby ruby_run_node ruby -e 'STDOUT.sync = true; puts "ready"; sleep 100'
PHP zend_execute php -r 'echo "ready\n"; sleep(100);'
END
}
