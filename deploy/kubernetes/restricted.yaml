# What every pod shares: the "restricted" Pod Security Standard, and nothing of the cluster's own.
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
- {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
# Links would set variables such as SECKILL_PORT, named after the Services.
- {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
