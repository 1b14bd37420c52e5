# The demo stack: `docker compose up --wait`, then open http://localhost:8080. See docs/deploying.md.
# Its storefront signs in anyone and pays for anything, so it is not for real sales.
name: seckill

# The servers' passwords can be set in .env before the first start. Use only letters, digits, - and _.
x-settings: &settings
  SECKILL_MYSQL_DSN: seckill:${MYSQL_PASSWORD:-demo-mysql}@tcp(mysql:3306)/seckill
  SECKILL_REDIS_URL: redis://:${REDIS_PASSWORD:-demo-redis}@redis:6379/0
  SECKILL_AMQP_URL: amqp://seckill:${RABBITMQ_PASSWORD:-demo-rabbitmq}@rabbitmq:5672/
  SECKILL_ADMIN_TOKEN_FILE: /secrets/admin_token
  SECKILL_JWT_SECRET_FILE: /secrets/jwt_secret
  SECKILL_PAYMENT_SECRET_FILE: /secrets/payment_secret

x-program: &program
  image: seckill:local # built once, by the service migrate
  pull_policy: never
  environment: *settings
  volumes: [secrets:/secrets:ro]
  read_only: true
  cap_drop: [ALL]

x-health: &health
  interval: 2s
  timeout: 5s
  retries: 3
  start_period: 3m

x-order: &order
  <<: *program
  command: [seckill, serve]
  restart: unless-stopped
  environment:
    <<: *settings
    GOGC: "200"
    SECKILL_LISTEN: :8080
    SECKILL_ADMIN_LISTEN: :8081
    # Only this stack can reach these ports, and nginx replaces any X-Forwarded-For that a client sends.
    SECKILL_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7
  networks: {default: {aliases: [order]}}
  healthcheck: {<<: *health, test: [CMD, seckill, probe, "http://127.0.0.1:8080/readyz"]}
  depends_on:
    secrets: {condition: service_completed_successfully}
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}

services:
  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports:
      - ${SECKILL_BIND:-127.0.0.1}:${SECKILL_PORT:-8080}:8080
      - 127.0.0.1:${SECKILL_ADMIN_PORT:-8081}:8081
    volumes: [./deploy/compose/nginx.conf:/etc/nginx/nginx.conf:ro]
    healthcheck: {<<: *health, test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8080"]}
    depends_on: # it looks their addresses up once, so it restarts with them
      order-1: {condition: service_healthy, restart: true}
      order-2: {condition: service_healthy, restart: true}
      shop: {condition: service_healthy, restart: true}

  order-1: *order
  order-2: *order

  dispatch:
    <<: *program
    command: [seckill-dispatch, serve]
    restart: unless-stopped
    environment:
      <<: *settings
      SECKILL_DISPATCH_LISTEN: :8082
      SECKILL_DISPATCH_WEBHOOK_URL: ${SECKILL_DISPATCH_WEBHOOK_URL:-}
      SECKILL_DISPATCH_WEBHOOK_SECRET: ${SECKILL_DISPATCH_WEBHOOK_SECRET:-}
    ports: ["127.0.0.1:${SECKILL_DISPATCH_PORT:-8082}:8082"]
    healthcheck: {<<: *health, test: [CMD, seckill, probe, "http://127.0.0.1:8082/readyz"]}
    depends_on:
      secrets: {condition: service_completed_successfully}
      migrate-dispatch: {condition: service_completed_successfully}
      rabbitmq: {condition: service_healthy}

  shop:
    <<: *program
    command: [seckill, demo, shop]
    restart: unless-stopped
    environment:
      <<: *settings
      SECKILL_SHOP_LISTEN: :8083
      SECKILL_URL: http://order:8080
      SECKILL_ADMIN_URL: http://order:8081
    healthcheck: {<<: *health, test: [CMD, seckill, probe, "http://127.0.0.1:8083/readyz"]}
    depends_on:
      order-1: {condition: service_healthy}
      order-2: {condition: service_healthy}

  migrate:
    <<: *program
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [seckill, migrate]
    depends_on:
      mysql: {condition: service_healthy}

  migrate-dispatch:
    <<: *program
    command: [seckill-dispatch, migrate]
    depends_on:
      migrate: {condition: service_completed_successfully}

  # The admin token: docker compose run --rm secrets cat admin_token
  secrets:
    image: redis:8 # for its shell
    entrypoint: [sh, /make-secrets.sh]
    working_dir: /secrets
    network_mode: none
    volumes: [secrets:/secrets, ./deploy/compose/make-secrets.sh:/make-secrets.sh:ro]

  mysql:
    image: mysql:8.4
    command: [--innodb-buffer-pool-size=512M, --innodb-log-writer-threads=OFF] # as durable, and quicker with few writers
    restart: unless-stopped
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:-demo-mysql-root}
      MYSQL_DATABASE: seckill
      MYSQL_USER: seckill
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:-demo-mysql}
    volumes: [mysql:/var/lib/mysql]
    healthcheck: {<<: *health, test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]}

  redis:
    image: redis:8
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:-demo-redis}", --save, ""]
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-demo-redis}
    volumes: [redis:/data]
    healthcheck: {<<: *health, test: [CMD, redis-cli, -e, ping]}

  rabbitmq:
    image: rabbitmq:4.2-management
    hostname: rabbitmq # its data is kept under its name
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: seckill
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:-demo-rabbitmq}
    volumes: [rabbitmq:/var/lib/rabbitmq]
    healthcheck: {<<: *health, test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]}

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    restart: unless-stopped
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes: [./deploy/prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    healthcheck: {<<: *health, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]}

  # docker compose --profile grafana up --wait
  grafana:
    profiles: [grafana]
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment: # anyone on this machine may look, and nobody can sign in
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/compose/grafana:/etc/grafana/provisioning:ro
      - ./deploy/grafana:/etc/grafana/dashboards:ro
    depends_on:
      prometheus: {condition: service_healthy}

  # docker compose run --rm drill [--buyers N ...]
  drill:
    <<: *program
    profiles: [drill]
    entrypoint: [seckill-drill, load, --target, "http://nginx:8090"]
    environment:
      <<: *settings
      SECKILL_ADMIN_URL: http://nginx:8081
      SECKILL_DISPATCH_URL: http://dispatch:8082

volumes: {secrets: {}, mysql: {}, redis: {}, rabbitmq: {}, prometheus: {}}
