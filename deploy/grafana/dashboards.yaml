apiVersion: 1
providers:
  - name: wayfold
    type: file
    options:
      path: /etc/grafana/dashboards
