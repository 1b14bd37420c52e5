# The scrape jobs must be named seckill and seckill-dispatch.
groups:
  - name: seckill
    rules:
      - alert: SeckillServiceDown
        expr: >
          max by (job) (up{job=~"seckill|seckill-dispatch"}) == 0
          or absent(up{job="seckill"}) or absent(up{job="seckill-dispatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.job }} answers."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillservicedown

      - alert: SeckillInstanceDown
        expr: up{job=~"seckill|seckill-dispatch"} == 0 and on (job) max by (job) (up) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillinstancedown

      - alert: SeckillMySQLDown
        expr: count by (job) (seckill_server_up{server="mysql"} == 0 or seckill_dispatch_server_up{server="mysql"} == 0)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Instances of {{ $labels.job }} cannot reach MySQL."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillmysqldown

      - alert: SeckillRedisDown
        expr: count(seckill_server_up{server="redis"} == 0 or on (instance) seckill_redis_skipped == 1)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Instances are going on without Redis."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillredisdown

      - alert: SeckillRabbitMQDown
        expr: count(seckill_server_up{server="rabbitmq"} == 0)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Instances cannot reach RabbitMQ."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillrabbitmqdown

      - alert: SeckillRequestsFailing
        expr: >
          sum(rate(seckill_answers_total{route=~".* /v1/.*", code="unavailable"}[2m]))
          / sum(rate(seckill_answers_total{route=~".* /v1/.*"}[2m])) > 0.01
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of public requests get a 503."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillrequestsfailing

      - alert: SeckillPurchasesSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(seckill_answer_seconds_bucket{route="POST /v1/sales/{sale}/orders"}[2m]))) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "One purchase in a hundred takes over {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillpurchasesslow

      # Both figures come from MySQL, so every instance has the same. While dispatch is down, its last one stands.
      - alert: SeckillPaidOrdersNotShipped
        expr: >
          max(seckill_units_sold offset 5m)
          - (max(seckill_dispatch_units_shipped) or max(max_over_time(seckill_dispatch_units_shipped[1d])) or vector(0)) > 0
        labels: {severity: critical}
        annotations:
          summary: "At least {{ $value }} paid units have no shipment after 5 minutes."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillpaidordersnotshipped

      - alert: SeckillWarehouseBehind
        expr: max(seckill_dispatch_delivery_age_seconds) > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A shipment has waited {{ $value | humanizeDuration }} for the warehouse."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillwarehousebehind

      - alert: SeckillOutboxStuck
        expr: max by (of) (seckill_outbox_age_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The oldest of the {{ $labels.of }} has waited {{ $value | humanizeDuration }} for RabbitMQ."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckilloutboxstuck

      - alert: SeckillMessagesParked
        expr: max by (queue) (seckill_dead_letters) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages of the {{ $labels.queue }} queue are parked."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillmessagesparked

      # Prometheus 3 writes the bound as 5.0.
      - alert: SeckillExpiryLate
        expr: >
          sum(increase(seckill_expiry_lateness_seconds_count[5m]))
          - sum(increase(seckill_expiry_lateness_seconds_bucket{le=~"5|5.0"}[5m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: "Orders expired more than 5 s late."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillexpirylate

      - alert: SeckillSweeperExpiring
        expr: sum(increase(seckill_expiry_lateness_seconds_count{by="sweeper"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The sweeper is expiring orders that RabbitMQ should have."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckillsweeperexpiring

      - alert: SeckillUntrustedProxy
        expr: >
          sum(rate(seckill_untrusted_forwarded_for_total[5m]))
          / sum(rate(seckill_answers_total{route=~".* /v1/.*"}[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most requests come through a proxy outside SECKILL_TRUSTED_PROXIES, and so share one address."
          runbook_url: https://github.com/seckill-go/seckill/blob/main/docs/runbook.md#seckilluntrustedproxy
