package api

import (
	"github.com/seckill-go/seckill/openapi"
	"github.com/seckill-go/seckill/services/order/internal/ui/pages"
)

const specRoute = "GET /openapi.yaml"

// spec is served as text, so that a browser shows it.
var spec = pages.File("openapi.txt", openapi.YAML)
