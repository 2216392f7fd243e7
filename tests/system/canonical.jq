# Names each entry of a profile by its contents, and rounds away the order in which sums were made.
def rounded:
    if fabs < 1e-6 then 0 elif . > 1.7e15 and . < 2e15 and . == floor then .
    else pow(10; 8 - (fabs | log10 | floor)) as $scale | . * $scale + 0.123 | round / $scale end;

if has("entries") then
    . as $all
    | [.entries[] | [($all.stacks[.[0]] | .complete, [$all.frames[.frames[]]]), .[3]]] as $names
    | ([range($names | length)] | sort_by($names[.])) as $order
    | ([$order | to_entries[] | [.value, .key]] | sort | map(.[1])) as $rank
    | .entries = [$order[] | [$names[.], $all.entries[.][1:3], $all.objects[.]]]
    | del(.stacks, .frames, .objects)
    | if has("spread") then
        .spread.processes |= (map(.clusters |= (map(. as $cluster
            | .[:2] + ([range(2; length; 2) | [$rank[$cluster[.]], $cluster[. + 1]]] | sort)) | sort))
            | sort_by(.id))
      else . end
else . end
| (.. | numbers) |= rounded
