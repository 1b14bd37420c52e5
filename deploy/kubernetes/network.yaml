# Anyone may reach the public port. The admin ports are only for the namespace "monitoring".
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: seckill}
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [seckill, seckill-dispatch]}]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: public}]
    - ports: [{port: admin}]
      from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
