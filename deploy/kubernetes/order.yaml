apiVersion: apps/v1
kind: Deployment
metadata: {name: seckill}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: seckill}}
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seckill}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8081"}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app.kubernetes.io/name: seckill}}}
      containers:
        - name: seckill
          image: seckill
          command: [seckill, serve]
          envFrom: [{configMapRef: {name: seckill}}, {secretRef: {name: seckill}}]
          env: [{name: GOGC, value: "200"}, {name: GOMEMLIMIT, value: 900MiB}]
          ports: [{name: public, containerPort: 8080}, {name: admin, containerPort: 8081}]
          # No CPU limit: an instance that is throttled while it holds a sale's lock holds up the others.
          resources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 1Gi}}
          readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2, timeoutSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10, timeoutSeconds: 5}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # for the ingress to stop sending
---
apiVersion: v1
kind: Service
metadata: {name: seckill}
spec:
  selector: {app.kubernetes.io/name: seckill}
  ports: [{name: public, port: 80, targetPort: public}] # reach the admin port with kubectl port-forward
---
# A sale opens faster than this reacts, so raise minReplicas beforehand.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: seckill}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: seckill}
  minReplicas: 2
  maxReplicas: 12 # each may open 32 connections to MySQL
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: seckill}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: seckill}}
