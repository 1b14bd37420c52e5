# Pods that start first exit, and start again once the schema is theirs. A finished Job
# deletes itself, so that the next apply runs it anew.
apiVersion: batch/v1
kind: Job
metadata: {name: seckill-migrate}
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: seckill
          command: [seckill, migrate]
          env:
            - {name: SECKILL_MYSQL_DSN, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_MYSQL_DSN}}}
          resources: {requests: {cpu: 50m, memory: 32Mi}, limits: {memory: 128Mi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: seckill-dispatch-migrate}
spec:
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: seckill
          command: [seckill-dispatch, migrate]
          env:
            - {name: SECKILL_MYSQL_DSN, valueFrom: {secretKeyRef: {name: seckill, key: SECKILL_MYSQL_DSN}}}
          resources: {requests: {cpu: 50m, memory: 32Mi}, limits: {memory: 128Mi}}
