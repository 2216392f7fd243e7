# shellcheck shell=bash
# shellcheck disable=SC2154 # $top comes from scripts/common.sh
# Java: whole and named stacks and the stop on Tomcat, and shares beside a program's own clock.

java_seconds=${PMPROF_BENCH_SECONDS-30}

# start_java ARGUMENT...: sets $pid.
start_java() {
    : >target.log
    java "$@" >target.log 2>java.log &
    pid=$!
    until grep -q ready target.log; do sleep 0.1; done
}

# record_java SECONDS: leaves the running samples in samples.json, and the median stop in $stop.
record_java() {
    pmprof-once --pid "$pid" --duration "$1" --rate 300 --max-overhead 100 --type cpu -o recording.json 2>errors
    jq '[.captures[].threads[] | select(.state == "running")]' recording.json >samples.json
    stop=$(jq .summary.median_pause_us recording.json)
}

# percent_of SELECTION CONDITION: of the samples.
percent_of() {
    jq "map(select($1)) | 100 * (map(select($2)) | length) / length" samples.json
}

java_tomcat() {
    local jars client java='any(.frames[]; .runtime == "hotspot")'
    jars=$(printf '%s:' /usr/share/java/tomcat10-{annotations-api,embed-{core,el,jasper}}.jar /usr/share/java/eclipse-jdt-core.jar)
    javac -proc:none -cp "$jars" -d . "$top/tests/targets/java/Site.java"
    mkdir pages
    cat >pages/index.jsp <<'END'
<%@ page session="false" %><table>
<% for (int row = 0; row < 100; row++) { pageContext.setAttribute("row", row); %>
<tr><td>${row * 7}</td><td>${param.item}</td><td><%= String.format("%,.2f", row * 13.7) %></td></tr>
<% } %></table>
END
    start_java -cp "$jars." shop.Site "$PWD/pages"
    curl -sf --noproxy 127.0.0.1 --compressed \
        "http://127.0.0.1:$(sed -n 's/^ready //p' target.log)/?item=[1-99999999]" >/dev/null &
    client=$!
    for phase in "warming up" warm; do
        record_java "$java_seconds"
        row "Tomcat, $phase: running samples" "$(jq length samples.json)"
        verdict "  % of stacks that are whole" "$(percent_of true .complete)" ">= 99"
        verdict "  % of those in Java that are named" \
            "$(percent_of "$java" 'all(.frames[]; .function | test("^\\[(unconfirmed|jit|unknown)") | not)')" ">= 99"
    done
    row "  median stop" "$stop" us
    verdict "  that over a native thread's" "$(calc "$stop / $1")" "<= 2"
    kill "$client" "$pid"
}

# The program's own frames in a stack of jstack's, from the root, each as NAME:LINE.
jstack_frames() {
    jstack "$pid" | sed -nE '/^"main"/,/^$/s/^\tat (shop\.Timed\.[a-z]+)\(Timed.java:([0-9]+)\)/\1:\2/p' | tac
}

java_shares() {
    local before after
    javac -d . "$top/tests/targets/java/Timed.java"
    start_java shop.Timed
    sleep 10
    before=$(tail -n 1 target.log)
    record_java "$java_seconds"
    after=$(tail -n 1 target.log)
    jq --argjson before "$before" --argjson after "$after" '
        def shares: add as $sum | map_values(100 * . / $sum);
        . as $samples | ($after | with_entries(.value -= $before[.key]) | shares) as $timed |
        $after | with_entries(.key as $name | .value = ($samples | map(select(any(.frames[]; .function == $name))) | length)) |
        shares | [to_entries[] | .value - $timed[.key] | fabs] | max' samples.json >error
    verdict "ten methods: most points from their own clock" "$(<error)" "<= 3"
    # jstack sees only safepoints, so the line of its innermost frame is left out.
    jq -r '.[] | [.frames | reverse[] | select(.function | test("^shop.Timed.[a-z]+$")) |
        "\(.function):\(.line)"] | join(";")' samples.json | sort -u >ours
    for _ in {1..20}; do jstack_frames | head -n 3 | paste -sd ';' | sed 's/[0-9]*$//'; done >theirs
    verdict "of 20 stacks of jstack's, those that pmprof has too" \
        "$(while read -r stack; do grep -m 1 -F "${stack:-none}" ours || true; done <theirs | wc -l)" "== 20"
    kill "$pid"
}

bench_java() {
    install_packages curl default-jdk-headless:javac libtomcat10-embed-java libtomcat10-java
    local native
    start service
    record_java 5
    native=$stop
    finish
    row "median stop of a native thread" "$native" us
    java_tomcat "$native"
    java_shares
}
