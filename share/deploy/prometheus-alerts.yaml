# Alerts on pmprof-collector's /metrics. List this file under rule_files in Prometheus.
groups:
  - name: pmprof
    rules:
      - alert: PmprofFunctionGotSlower
        # By more than 0.3% of its service's CPU time, within the last two days.
        expr: >
          max by (service, function) (pmprof_collector_change_ratio) > 0.003
          and
          time() - max by (service, function) (pmprof_collector_change_timestamp_seconds) < 2 * 86400
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.function }} in {{ $labels.service }} grew by {{ $value | humanizePercentage }} of the service's CPU time"
          description: The collector's overview has its time, and leads to the diff.
      - alert: PmprofChangeSearchIsBehind
        expr: time() - (pmprof_collector_change_search_timestamp_seconds > 0) > 86400
        labels:
          severity: warning
        annotations:
          summary: No search for changes has ended for a day. See the collector's log, or raise --changes-cpu.
