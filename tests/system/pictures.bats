#!/usr/bin/env bats
# shellcheck disable=SC2154 # helpers.bash sets $top and $pid
load helpers

# frame FILE NAME XPATH: something of a frame in the static SVG.
frame() {
    xmllint --xpath "string(//*[*[local-name() = 'title'][starts-with(., '$2 (')]]/$3)" "$1"
}

@test "the static SVG of a diff has the verdict and both sides' paths, and noise is grey" {
    printf 'main;%s\n' 'gone 2000' 'rare 1' 'steady 7999' >a.folded
    printf 'main;%s\n' 'added 2000' 'rare 4' 'steady 7996' >b.folded
    pmprof-diff a.folded b.folded --normalize share -o diff.svg
    grep -q '<text[^>]*>added grew by 20.0 points' diff.svg
    same "$(frame diff.svg added '*/@class')" pm-grew-much
    same "$(frame diff.svg gone '*/@class')" pm-shrank-much
    same "$(frame diff.svg gone '*/@width')" "$(frame diff.svg added '*/@width')"
    same "$(frame diff.svg steady '*/@class')" pm-plain
    [[ $(frame diff.svg added '*') == "added (A 0.00%, B 20.00%, +20.00 points, 95% interval +19."* ]]
}

@test "the static SVG keeps the figures after a long name" {
    long=$(printf 'x%.0s' {1..2000})
    printf 'main;%s\n' 'steady 90001' >a.folded
    printf 'main;%s\n' 'steady 90001' "$long 3001" 'new 1003' >b.folded
    pmprof-diff a.folded b.folded -o diff.svg
    sed -n 's|^<text class="pm-ink".*>\(.*\)</text>$|\1|p' diff.svg | paste -sd' ' >verdict
    same "$(grep -oP 'grew by [^(]*\(95% interval [^)]*\)' verdict | wc -l)" 2
}

@test "the static SVG is bounded, however deep or wide the profile" {
    awk 'BEGIN { for (i = 0; i < 5000; i++) printf "f;"; print "g 1" }' >deep.folded
    awk 'BEGIN { for (i = 0; i < 1000; i++) print "f" i ";a;b;c;d;e;f;g 1" }' >wide.folded
    for name in deep wide; do
        pmprof-report "$name.folded" -o "$name.svg"
        xmllint --noout "$name.svg"
        grep -q 'frames are left out' "$name.svg"
        (($(grep -c '^<g><title>' "$name.svg") <= 4000))
    done
}

@test "markup, controls and bad UTF-8 in names and sources give valid files" {
    source=$'</\xff]]>&\e.folded'
    mkdir '<'
    printf 'main;</script>]]>&\e[31m 100\n' >"$source"
    echo 'main;other 100' >plain.folded
    for format in svg html; do
        pmprof-report "./$source" -o "report.$format"
        pmprof-diff plain.folded "./$source" -o "diff.$format"
        for file in {report,diff}."$format"; do
            iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
            run -1 grep -q $'\e' "$file"
            same "$(grep -o '</script' "$file" | wc -l)" 2
        done
    done
    xmllint --noout report.svg diff.svg
}

@test "in a browser: a profile" {
    in_browser profile
}

@test "in a browser: a diff" {
    in_browser diff
}

@test "in a browser: a cost for each request" {
    for side in A B; do
        start "$(target ../../share/demo/service.c)" "$side"
        pmprof-once --pid "$pid" --duration 1 -o "$side.json"
        kill "$pid"
    done
    for format in html svg; do pmprof-diff A.json B.json -o "cost.$format"; done
    in_browser cost
}

@test "in a browser: pictures of a real process" {
    start "$(target threads.c)" idle
    for side in A B; do
        pmprof-once --pid "$pid" --experiment "$side" --experiment both --db runs.db -o out.txt
    done
    for format in html json; do
        pmprof-diff A both --db runs.db --type wall --normalize capture -o "threads.$format"
    done
    pmprof-diff A B --db runs.db --type wall -o memory.html
    pmprof-once --pid "$pid" --group-by thread -o grouped.html
    pmprof-once --pid "$pid" --type cpu -o empty.html
    pmprof-once --pid "$pid" --type cpu -o empty.svg
    grep -q '<text[^>]*>There are no samples' empty.svg
    in_browser recorded
}
