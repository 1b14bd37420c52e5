// Package openapi holds the description of seckill's APIs, in OpenAPI 3.1.
package openapi

import _ "embed" // for YAML

// YAML is openapi.yaml.
//
//go:embed openapi.yaml
var YAML []byte
