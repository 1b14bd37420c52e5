package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

var errNotAdmin = Unauthenticated(`Send SECKILL_ADMIN_TOKEN as "Authorization: Bearer <token>".`)

// BearerToken is the request's token, or "".
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// RequireAdmin is a guard that admits only requests with the admin token.
func RequireAdmin(token string) func(Handler) Handler {
	want := sha256.Sum256([]byte(token)) // hashed, so that time does not tell its length
	return func(next Handler) Handler {
		return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
			if got := sha256.Sum256([]byte(BearerToken(r))); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
				return errNotAdmin
			}
			return next(ctx, w, r)
		}
	}
}
