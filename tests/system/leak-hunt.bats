#!/usr/bin/env bats
# Replays the commands of docs/leak-hunt.md.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

@test "the leak hunt finds both bugs, and where they allocate" {
    ln -s "$top/share" share
    sed -n 's/^\$ //p' "$top/docs/leak-hunt.md" >hunt.sh
    bash -e hunt.sh >hunt.log 2>&1 3>&-
    for expected in '^leaky .* grows steadily, by .* an hour' '^[0-9]+ unreachable blocks' \
        'untyped-504  "reply to request' '^ +[0-9]+ .* Session$' '^  global sessions in leaky$' \
        '^Session grew by ' '^== Leaked: ' '^log_in\|20\|held-to-exit' '^send_reply\|27\|leaked' '^second 1\|' \
        'log_in:20 < main: grows steadily' 'send_reply:27 < main: grows steadily'; do
        grep -qE "$expected" hunt.log || same "$(<hunt.log)" "$expected"
        grep -qE "$expected" "$top/docs/leak-hunt.md"
    done
}
