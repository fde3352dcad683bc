global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: wayfold
    authorization:
      credentials_file: /run/secrets/metrics_token
    dns_sd_configs:
      - names: [web, worker]
        type: A
        port: 6066
