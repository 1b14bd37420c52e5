# promtool test rules deploy/prometheus/alerts_test.yml
# Each check names all the alerts that fire at its time.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy sale raises nothing
    interval: 1m
    input_series:
      - &order {series: 'up{job="seckill", instance="a"}', values: 1x30}
      - &dispatch {series: 'up{job="seckill-dispatch", instance="d"}', values: 1x30}
      - {series: 'seckill_server_up{server="mysql"}', values: 1x30}
      - {series: 'seckill_redis_skipped', values: 0 0 1 0x27}
      - {series: 'seckill_answers_total{route="POST /v1/sales/{sale}/orders", code="ok"}', values: 0+1000x30}
      - {series: 'seckill_answers_total{route="POST /v1/sales/{sale}/orders", code="unavailable"}', values: 0+1x30}
      - {series: 'seckill_untrusted_forwarded_for_total', values: 0+10x30}
      - {series: 'seckill_units_sold{instance="a"}', values: 0+100x30}
      - {series: 'seckill_units_sold{instance="b"}', values: 0+100x30}
      - {series: 'seckill_dispatch_units_shipped', values: 0 0+100x29}
      - {series: 'seckill_expiry_lateness_seconds_count{by="rabbitmq"}', values: 0+50x30}
      - {series: 'seckill_expiry_lateness_seconds_bucket{by="rabbitmq", le="5"}', values: 0+50x30}
      - {series: 'seckill_outbox_age_seconds{of="events"}', values: 1x30}
      - {series: 'seckill_dead_letters{queue="dispatch"}', values: 0x30}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: []}

  - name: one instance goes, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="seckill", instance="a"}', values: 1 0x10}
      - {series: 'up{job="seckill", instance="b"}', values: 1x5 0x5}
      - {series: 'up{job="seckill-dispatch"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="SeckillInstanceDown"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="SeckillServiceDown"}', value: 1}]}

  - name: dispatch is not scraped at all
    interval: 1m
    input_series:
      - {series: 'up{job="seckill"}', values: 1x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="SeckillServiceDown"}', value: 1}]}

  - name: each server goes in turn
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_server_up{server="mysql"}', values: 0x2 1x12}
      - {series: 'seckill_server_up{server="redis"}', values: 1x2 0x2 1x9}
      - {series: 'seckill_server_up{server="rabbitmq"}', values: 1x5 0x2 1x6}
      - {series: 'seckill_redis_skipped', values: 0x8 1x2 0x3}
      - {series: 'seckill_dispatch_server_up{server="mysql"}', values: 1x11 0x2}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="SeckillMySQLDown"}', value: 1}]}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="SeckillRedisDown"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="SeckillRabbitMQDown"}', value: 1}]}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="SeckillRedisDown"}', value: 1}]}
      - {expr: *firing, eval_time: 14m, exp_samples: [{labels: '{alertname="SeckillMySQLDown"}', value: 1}]}

  - name: purchases fail, and others are slow
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_answers_total{route="POST /v1/sales/{sale}/orders", code="ok"}', values: 0+1000x15}
      - {series: 'seckill_answers_total{route="POST /v1/sales/{sale}/orders", code="unavailable"}', values: 0+50x5 250x9}
      - {series: 'seckill_answer_seconds_bucket{route="POST /v1/sales/{sale}/orders", le="0.064"}', values: 0+1000x8 8900+900x6}
      - {series: 'seckill_answer_seconds_bucket{route="POST /v1/sales/{sale}/orders", le="4.096"}', values: 0+1000x15}
      - {series: 'seckill_answer_seconds_bucket{route="POST /v1/sales/{sale}/orders", le="+Inf"}', values: 0+1000x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="SeckillRequestsFailing"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 14m, exp_samples: [{labels: '{alertname="SeckillPurchasesSlow"}', value: 1}]}

  - name: three units paid in the second minute ship in the tenth
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_units_sold{instance="a"}', values: 10 10 13x15}
      - {series: 'seckill_units_sold{instance="b"}', values: 10 10 13x15}
      - {series: 'seckill_dispatch_units_shipped', values: 10x9 13x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="SeckillPaidOrdersNotShipped"}', value: 1}]}
      - {expr: *firing, eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: SeckillPaidOrdersNotShipped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: At least 3 paid units have no shipment after 5 minutes.
              runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillpaidordersnotshipped

  - name: dispatch's figure goes missing, and later something sells
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_units_sold', values: 10x14 11x10}
      - {series: 'seckill_dispatch_units_shipped', values: 10 10 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="SeckillPaidOrdersNotShipped"}', value: 1}]}

  - name: dispatch has never given a figure
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_units_sold', values: 0 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="SeckillPaidOrdersNotShipped"}', value: 1}]}

  - name: the outbox, the queue and the warehouse stall in turn
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_outbox_age_seconds{of="events"}', values: 0+60x4 0x20}
      - {series: 'seckill_dead_letters{queue="dispatch"}', values: 0x5 2x3 0x15}
      - {series: 'seckill_dispatch_delivery_age_seconds', values: 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="SeckillOutboxStuck"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="SeckillMessagesParked"}', value: 1}]}
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="SeckillWarehouseBehind"}', value: 1}]}

  - name: the sweeper expires orders on time, and later RabbitMQ some late
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_expiry_lateness_seconds_count{by="sweeper"}', values: 0 0 4x20}
      - {series: 'seckill_expiry_lateness_seconds_bucket{by="sweeper", le="5"}', values: 0 0 4x20}
      - {series: 'seckill_expiry_lateness_seconds_count{by="rabbitmq"}', values: 0x10 3x10}
      - {series: 'seckill_expiry_lateness_seconds_bucket{by="rabbitmq", le="5.0"}', values: 0x10 2x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="SeckillSweeperExpiring"}', value: 1}]}
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="SeckillExpiryLate"}', value: 1}]}

  - name: a proxy is not trusted
    interval: 1m
    input_series:
      - *order
      - *dispatch
      - {series: 'seckill_answers_total{route="POST /v1/sales/{sale}/orders", code="ok"}', values: 0+100x10}
      - {series: 'seckill_untrusted_forwarded_for_total', values: 0+100x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="SeckillUntrustedProxy"}', value: 1}]}
