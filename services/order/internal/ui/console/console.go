// Package console is the operator's page. It holds no data and no secret: it
// calls the admin API with the token that the operator types.
package console

import (
	"embed"
	"net/http"

	"github.com/seckill-go/seckill/services/order/internal/ui/pages"
)

//go:embed index.html assets
var files embed.FS

// Mount serves the console at /. In the demo it has a button that sends a crowd.
func Mount(mux *http.ServeMux, demo bool) { pages.Mount(mux, files, demo) }
