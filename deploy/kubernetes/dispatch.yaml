apiVersion: apps/v1
kind: Deployment
metadata: {name: seckill-dispatch}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: seckill-dispatch}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seckill-dispatch}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8082"}
    spec:
      containers:
        - name: dispatch
          image: seckill
          command: [seckill-dispatch, serve]
          envFrom: [{configMapRef: {name: seckill}}]
          env: # by name, so that it cannot sign buyers' tokens or payments
            - {name: SECKILL_MYSQL_DSN, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_MYSQL_DSN}}}
            - {name: SECKILL_AMQP_URL, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_AMQP_URL}}}
            - {name: SECKILL_ADMIN_TOKEN, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_ADMIN_TOKEN}}}
            - {name: SECKILL_DISPATCH_WEBHOOK_URL, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_DISPATCH_WEBHOOK_URL, optional: true}}}
            - {name: SECKILL_DISPATCH_WEBHOOK_SECRET, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_DISPATCH_WEBHOOK_SECRET, optional: true}}}
          ports: [{name: admin, containerPort: 8082}]
          resources: {requests: {cpu: 250m, memory: 128Mi}, limits: {memory: 256Mi}}
          readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 5, timeoutSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10, timeoutSeconds: 5}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: seckill-dispatch}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: seckill-dispatch}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: seckill-dispatch}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: seckill-dispatch}}
