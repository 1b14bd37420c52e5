# For docker-compose.yaml. The alerts and the dashboard rely on these two job names.
global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: seckill
    static_configs: [{targets: ["order-1:8081", "order-2:8081"]}]
  - job_name: seckill-dispatch
    static_configs: [{targets: ["dispatch:8082"]}]
