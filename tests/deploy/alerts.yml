# For `promtool test rules`: a sound cluster raises nothing, and a sick one raises what it should.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: sound
    interval: 1m
    input_series:
      - {series: 'wayfold_healthy{instance="a"}', values: 1x60}
      - {series: 'wayfold_ready{instance="a"}', values: 1x60}
      - {series: 'wayfold_partitions{instance="a"}', values: 8x60}
      - {series: 'wayfold_owned_partitions{instance="a"}', values: 8x60}
      - {series: 'wayfold_lag_records{partition="0"}', values: 900000-10000x60}
      - {series: 'wayfold_records_total{partition="0"}', values: 0+1000x60}
      - {series: 'wayfold_rejected_total{reason="invalid"}', values: 0+10x60}
      - {series: 'wayfold_http_refused_total{reason="invalid"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}

  - name: sick
    interval: 1m
    input_series:
      - {series: 'wayfold_healthy{instance="a"}', values: 0x1500}
      - {series: 'wayfold_ready{instance="a"}', values: 0x1500}
      - {series: 'wayfold_partitions{instance="a"}', values: 8x1500}
      - {series: 'wayfold_owned_partitions{instance="a"}', values: 4x1500}
      - {series: 'wayfold_lag_records{partition="0"}', values: 0+10000x1500}
      - {series: 'wayfold_latency_seconds_bucket{le="10"}', values: 0x1500}
      - {series: 'wayfold_latency_seconds_bucket{le="+Inf"}', values: 0+10x1500}
      - {series: 'wayfold_records_total{partition="0"}', values: 0+1000x1500}
      - {series: 'wayfold_rejected_total{reason="engine_error"}', values: 0+100x1500}
      - {series: 'wayfold_http_refused_total{reason="invalid"}', values: 0x1500}
      - {series: wayfold_model_age_seconds, values: 700000x1500}
      - {series: 'wayfold_model_info{model="prior"}', values: 1x1500}
      - {series: wayfold_visits_total, values: 5000x1500}
      - {series: wayfold_scored_total, values: 0+100x1500}
      - {series: wayfold_hit_at_1_total, values: 0+10x1500}
      - {series: wayfold_baseline_hit_at_1_total, values: 0+20x1500}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 1450m
        exp_samples: [{labels: "{}", value: 10}]

  - name: gone
    interval: 1m
    promql_expr_test:
      - expr: count(ALERTS{alertname="WayfoldDown", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: "{}", value: 1}]
