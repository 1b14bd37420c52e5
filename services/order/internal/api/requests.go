package api

import (
	"net/http"
	"strconv"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	maxPublicBody = 4 << 10
	maxAdminBody  = 1 << 20
)

// idempotencyKey is "" if the header is absent and not required.
func idempotencyKey(r *http.Request, required bool) (string, error) {
	const name = "Idempotency-Key"
	switch keys := r.Header[name]; {
	case len(keys) == 1:
		return keys[0], sale.CheckID(name, keys[0])
	case len(keys) > 1:
		return "", sale.Invalid(name, "must be sent once")
	case required:
		return "", sale.Invalid(name, "is required, so that a retry does not make this change twice")
	}
	return "", nil
}

func decodeAdmin(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := web.ReadBody(w, r, maxAdminBody)
	if err != nil {
		return err
	}
	return web.Decode(body, into, web.Strictly)
}

// decodeWithDryRun also reads dry_run, which asks for the answer without the change.
func decodeWithDryRun(w http.ResponseWriter, r *http.Request, into any) (dryRun bool, err error) {
	query, err := web.ParseQuery(r, "dry_run")
	if err != nil {
		return false, err
	}
	if dryRun, err = strconv.ParseBool(query.Get("dry_run")); err != nil && query.Has("dry_run") {
		return false, sale.Invalid("dry_run", "must be true or false")
	}
	return dryRun, decodeAdmin(w, r, into)
}

// decodeWithKey also reads the Idempotency-Key, which is required.
func decodeWithKey(w http.ResponseWriter, r *http.Request, into any) (key string, err error) {
	if _, err := web.ParseQuery(r); err != nil { // a dry_run here must not go unheeded
		return "", err
	}
	if err := decodeAdmin(w, r, into); err != nil {
		return "", err
	}
	return idempotencyKey(r, true)
}
