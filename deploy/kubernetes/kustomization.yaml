# The two services. Bring the three servers, an ingress, and the Secret that docs/deploying.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: seckill
resources: [migrate.yaml, order.yaml, dispatch.yaml, network.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: seckill}
images:
  - {name: seckill, newName: seckill, newTag: local} # yours, built from deploy/Dockerfile
configMapGenerator:
  - name: seckill
    literals:
      - SECKILL_LISTEN=:8080
      - SECKILL_ADMIN_LISTEN=:8081
      - SECKILL_DISPATCH_LISTEN=:8082
      # Set this to where your ingress calls from. Until then, the whole crowd counts as its addresses.
      - SECKILL_TRUSTED_PROXIES=
patches:
  - path: restricted.yaml
    target: {kind: Deployment|Job}
