apiVersion: 1
providers:
  - name: seckill
    type: file
    options: {path: /var/lib/grafana/dashboards} # where deploy/grafana/dashboards is mounted
