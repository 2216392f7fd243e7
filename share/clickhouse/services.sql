-- A row for each service. A figure has its count, mean and variance over the processes' means.
SELECT [toInt64(0), service, toInt64(count()), toInt64(uniqExact(its_host)), toInt64(sum(its_captures)),
        min(first_us), max(last_us), sum(its_samples), sum(its_left_out), toInt64(min(all_timed)),
        max(its_gap), toInt64(max(most_figures))],
       [sum(sample_squares), sum(capture_squares), sum(its_seconds), {its_usage_sums}, {moments}],
       emptyArrayString()
FROM (
    SELECT process, service, any(host) AS its_host, count() AS its_captures,
           min(time_us) AS first_us, max(time_us) AS last_us, sum(samples) AS its_samples,
           sum(left_out) AS its_left_out, min(is_timed) AS all_timed, max(gap) AS its_gap,
           sum(seconds) AS its_seconds, sum(squares) AS sample_squares,
           sum(sampled * sampled) AS capture_squares, {its_usage},
           max(figure_count) AS most_figures, {figure_sums}
    FROM ({captures})
    GROUP BY process, service
)
GROUP BY service
