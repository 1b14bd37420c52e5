// Package pages serves the storefront and the console: embedded files that need
// no build step and load nothing from another host.
package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/pkg/client"
)

// policy allows only our own files. With Trusted Types required and no policy to
// make them, no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var shared embed.FS

// settings is what scripts import from settings.js.
type settings struct {
	Demo     bool           `json:"demo"`
	Decimals map[string]int `json:"decimals"`
}

// Mount serves a page at /, and its assets and the shared ones under /assets/.
// own has index.html and the folder assets.
func Mount(mux *http.ServeMux, own fs.FS, demo bool) {
	mux.Handle("GET /{$}", File("index.html", must(fs.ReadFile(own, "index.html"))))
	for _, files := range []fs.FS{shared, own} {
		for _, name := range must(fs.Glob(files, "assets/*")) {
			mux.Handle("GET /"+name, File(name, must(fs.ReadFile(files, name))))
		}
	}
	encoded := must(json.Marshal(settings{demo, client.UnusualDecimals}, json.Deterministic(true)))
	mux.Handle("GET /assets/settings.js", File("settings.js", fmt.Appendf(nil, "export default %s;\n", encoded)))
}

// File serves content. A browser checks its copy each time, so a new release shows at once.
func File(name string, content []byte) http.HandlerFunc {
	tag := fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

// must is for what can fail only if the program was built wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
