# shellcheck shell=bash
# How often the search for changes is right, in simulated histories.

# percent_of_histories CASE KEY
percent_of_histories() {
    jq "100 * .$2 / .histories" "$1.json"
}

bench_changes() {
    local histories=$PMPROF_BUILD/tests/simulation/histories case
    for case in none sudden rolling spike rename inline; do echo "$case"; done |
        xargs -P "$(nproc)" -I CASE sh -c "'$histories' CASE histories=${HISTORIES-60} seed=1000 >CASE.json"
    verdict "No change: histories with a finding, %" "$(percent_of_histories none with_findings)" "<= 5"
    for case in spike rename inline; do
        verdict "$case: histories with a regression, %" "$(percent_of_histories "$case" with_regressions)" "== 0"
        row "  with any finding" "$(percent_of_histories "$case" with_findings)" %
    done
    for case in sudden rolling; do
        verdict "$case, from 2 to 2.5%: found within a day, %" "$(percent_of_histories "$case" found)" ">= 90"
        row "  with its build" "$(percent_of_histories "$case" with_build)" %
        row "  with another finding" "$(percent_of_histories "$case" with_others)" %
    done
    verdict "sudden: placed within an hour, %" "$(percent_of_histories sudden placed)" ">= 90"
}
