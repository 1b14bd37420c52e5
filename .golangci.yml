version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, lll, misspell, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        the-rules-are-pure:
          files: ["**/order/internal/sale/*.go", "!$test"]
          deny:
            - {pkg: github.com/seckill-go, desc: it would reach a server or a format}
            - {pkg: github.com/go-json-experiment, desc: JSON belongs to api/wire and to the ledger}
        the-api-calls-flow-and-admin:
          files: ["**/order/internal/api/**", "!$test"]
          deny: [{pkg: github.com/seckill-go/seckill/services/order/internal/ledger, desc: go through flow or admin}]
    lll: {line-length: 120, tab-width: 4}
    nolintlint: {require-explanation: true, require-specific: true}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [lll], source: 'help:"'} # a flag's tag cannot be broken
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/seckill-go/seckill]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
