groups:
  - name: wayfold
    rules:
      - alert: WayfoldDown
        expr: absent(wayfold_healthy)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No wayfold node answers Prometheus.

      - alert: WayfoldStalled
        expr: wayfold_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} makes no progress."

      - alert: WayfoldNotReady
        expr: wayfold_ready == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its log or its store. Its /readyz says why."

      - alert: WayfoldPartitionsUnowned
        expr: max(wayfold_partitions) - sum(wayfold_owned_partitions) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no worker."

      - alert: WayfoldFallingBehind
        expr: sum(wayfold_lag_records) > 10000 and sum(deriv(wayfold_lag_records[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Lag keeps growing. Add workers.

      - alert: WayfoldSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(wayfold_latency_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Events take over five seconds to reach the store.

      - alert: WayfoldRejecting
        expr: >-
          (sum(rate(wayfold_rejected_total[10m])) + sum(rate(wayfold_http_refused_total[10m])))
          / (sum(rate(wayfold_records_total[10m])) + sum(rate(wayfold_http_refused_total[10m]))) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of events are rejected. The dashboard gives the reasons.

      - alert: WayfoldEngineErrors
        expr: sum by (reason) (increase(wayfold_rejected_total{reason=~"engine_error|damaged_state"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Sound events were rejected with {{ $labels.reason }}."

      - alert: WayfoldModelOld
        expr: min(wayfold_model_age_seconds) > 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No model has been published for a week. See the refresh job's output.

      - alert: WayfoldNoModel
        expr: count(wayfold_model_info{model="prior"}) > 0 and sum(wayfold_visits_total) > 1000
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: There are visits to learn from, and no model. Is the refresh job running?

      - alert: WayfoldBelowBaseline
        expr: >-
          sum(increase(wayfold_hit_at_1_total[1d])) < sum(increase(wayfold_baseline_hit_at_1_total[1d]))
          and sum(increase(wayfold_scored_total[1d])) > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Predictions do worse than naming each user's most frequent place. Consider a rollback.
