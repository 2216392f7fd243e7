# A batch with all that a store must get right: three services, of which one is an aggregate; several
# days and weeks; tags, weights, lone captures, bursts, places, waits, dumps, unknown figures and hostile text.
def pick($seed): .[$seed * 7919 % 10007 % length];
def hostile: "x'); DROP TABLE captures; -- \\ {selected} %s é\t<b>";
def figure($n; $k): if ($n + $k) % 7 == 0 then null else 4096 * (1000 + $n % 13 + 500 * $k) end;

# Some processes of each service are .NET, and not every capture of them has the sizes.
def managed($n; $k): if $n % 5 > 1 or $k == 4 then {} else {
    managed_bytes: (3 * (figure($n + 2; $k) // 0)), gen0_bytes: 0, gen1_bytes: figure($n + 3; 0),
    gen2_bytes: figure($n + 4; $k), large_object_bytes: (8192 * $n), pinned_object_bytes: (8184 + $k)
} end;

def capture($n; $k; $side): ($n * 31 + $k * 17) as $seed | {
    time_us: (1790000000000000 + $k * 86400000000 + ($n % 50) * 1000003),
    engine: (["gdb", "native"] | pick($n)),
    pause_us: 10,
    period_us: (if $n == 3 then 0 else [300000000, 10000] | pick($n + 1) end),
    weight: ([1, 1, 2.5] | pick($seed)),
    instants: ([1, 1, 7, 300] | pick($seed + $k)),
    heap: (if $n == 5 then {} else {
        allocator: (if $k == 9 then null else "glibc" end),
        rss_bytes: figure($n; $k), in_use_bytes: figure($n + 1; $k), arenas: 1
    } + managed($n; $k) end),
    samples: [range(if $seed % 11 == 0 then 0 else 1 + $seed % 5 end) as $i | [
        ($seed + $i * $i) % 11, ([0, 0, 1, 4, 2 + $n % 2] | pick($seed + $i)), (["main", hostile] | pick($i)),
        ([[$side], [$side], [$side, "it's{wanted}"], ["AB"], []] | pick($seed * 3 + $i)), 1 + $i
    ]]
} + if $seed % 11 == 0 or $n < 4 then {dump: {
    experiments: [$side], sample_bytes: (1024 * (1 + $n % 2)),
    allocations: [range($seed % 5) | [. % 3, 1 + ., 100000 * (1 + . + $k)]]
}} elif $n >= 20 and $k == 0 then {dump: {
    experiments: [$side], sample_bytes: 1, allocations: [[$n % 4, 1, 70000 + $n]]
}} else {} end | if $seed % 3 == 0 then . else .waits = [.samples[] | select(.[1] == 1) |
    [.[0], ($seed + .[4]) % 11, $seed % 5, .[2], .[3], .[4], $seed % 7 == 0]] end;

{
    version: 2,
    id: "00000000000000aa",
    frames: [["main", "main.c", 3, "/bin/x", 0], ["work", null, 0, null, 1], [hostile, hostile, 7, hostile, 0],
        ["schedule", "", 0, "", 4], ["work", "work.c", 9, "/bin/x", 2],
        # Places that differ only in their address, their build or their runtime, and a call inlined at one.
        (["ab", 4096], ["ab", 4100], ["cd", 4096], ["ab", -8, "dotnet"] | ["work", "work.c", 9, "/bin/x", 0] + .),
        ["helper", "work.h", 2, "/bin/x", 1, "ab", 4096]],
    stacks: ([[0], [1, 0], [2, 1, 0], [3, 4, 4, 0], [5, 0], [6, 0], [7], [8, 5, 0], [9, 5, 0] | {complete: true, frames: .}] +
        [[4], [] | {complete: false, frames: .}]),
    processes: [range(220) as $n | {
        id: ((["f", "0", "8"] | pick($n)) + (100000000000000 + $n * 7 | tostring)),
        pid: (1 + $n % 9),
        program: (["/bin/x", "/usr/bin/x", hostile] | pick($n)),
        labels: ({service: (if $n < 4 then "lone" elif $n < 20 then "few" else "many" end),
            "a.b": "x=y", a: (if $n % 3 == 0 then hostile else "" end), name: "n\($n)", pid: "1"} +
            if $n == 7 then {} else {host: "h\($n % 91)"} end),
        captures: [range(if $n < 20 then 12 else 2 end) as $k | capture($n; $k; ["A", "B"][$n % 2])]
    }]
}
