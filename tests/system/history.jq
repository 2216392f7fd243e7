# A batch of the six days before $until, in Unix seconds, with a capture of each process every ten minutes.
# Four hosts of the service "cart" each use half a core for 600 requests of 500 ms. At $deploy they restart
# with build bb and experiment v2, in which price takes 200 ms and not 100. One host of "search" uses a core.
def jitter($seed): 1 + ($seed * 7919 % 10007 % 101 - 50) / 2000;

def capture($time; $n; $first; $experiments; $seconds): {
    time_us: (1e6 * $time - $n - 1), engine: "native", pause_us: 10, period_us: 600e6, weight: 1, heap: {}, instants: 1000,
    samples: [$seconds | to_entries[] | (.value * jitter($time / 600 % 9973 * (.key + 1) + 37 * $n)) as $cpu
        | [$first + .key, 0, "worker", $experiments, (3 * $cpu | round), $cpu]]
} | ([.samples[][5]] | add) as $cpu | .usage = [{
    experiments: $experiments, span_seconds: 600, queued_seconds: 0, throttled_seconds: 0, cpu_seconds: $cpu, sampled_seconds: $cpu,
    request_cpu_seconds: $cpu, requests: 600, run_cpu_seconds: 0, runs: 0
}];

def process($n; $service; $host; $captures):
    {id: "abcd00000000000\($n)", pid: (1 + $n), program: "/\($service)", labels: {service: $service, host: $host}, captures: $captures};

[range($until - 6 * 86400 + 600; $until + 1; 600)] as $times | {
    version: 2,
    id: "0123456789abcdef",
    frames: [("aa", "bb") as $build | ["parse", "price", "render", "handle", "main"] | to_entries[]
        | [.value, "cart.c", 1 + .key, "/cart", 0, $build, 4096 + .key]],
    stacks: [(0, 5) as $first | range(3) | {complete: true, frames: [$first + ., $first + 3, $first + 4]}],
    processes: [
        (range(4) as $n | process($n; "cart"; "web\($n)"; [$times[] | select(. <= $deploy) | capture(.; $n; 0; ["v1"]; [120, 60, 120])]),
            process(4 + $n; "cart"; "web\($n)"; [$times[] | select(. > $deploy) | capture(.; $n; 3; ["v2"]; [120, 120, 120])])),
        process(8; "search"; "db"; [$times[] | capture(.; 8; 0; []; [500, 50, 50])])
    ] | map(select(.captures != []))
}
