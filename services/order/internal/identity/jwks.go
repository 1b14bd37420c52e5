package identity

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	// jwksInterval is how long a withdrawn key may still be accepted.
	jwksInterval = time.Minute
	// A token with an unknown kid fetches the keys again, at most this often.
	jwksMinInterval = time.Second
	jwksTimeout     = 2 * time.Second
)

// errNoKeys is our failure, not the buyer's, so it is no refusal.
var errNoKeys = errors.New("no keys have been fetched from the JWKS URL")

// keyName is what a token's header says of its key. Without a kid, it means all that fit alg.
type keyName struct{ alg, kid string }

func keyNameOf(token *jwt.Token) keyName {
	kid, _ := token.Header["kid"].(string)
	return keyName{token.Method.Alg(), kid}
}

// WithJWKS accepts tokens signed with RS256, ES256 or EdDSA by the keys at
// address, and follows their rotation until ctx ends.
func WithJWKS(ctx context.Context, address string, expect Audience, log *slog.Logger) (*Buyers, error) {
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		HTTPTimeout:       jwksTimeout,
		RateLimitWaitMax:  jwksTimeout,
		RefreshInterval:   jwksInterval,
		RefreshUnknownKID: rate.NewLimiter(rate.Every(jwksMinInterval), 1),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				if failure, ok := errors.AsType[*url.Error](err); ok {
					err = failure.Err // the URL may hold a secret
				}
				log.Warn("cannot fetch the JWKS", "error", err)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	// Tokens with a new kid share one fetch. Alone, all but the first would be
	// turned away by the limit on fetches.
	var lookups singleflight.Group
	find := func(name keyName) (any, error) {
		token := &jwt.Token{Header: map[string]any{"alg": name.alg}}
		if name.kid != "" {
			token.Header["kid"] = name.kid
		}
		key, err, _ := lookups.Do(name.alg+" "+name.kid, func() (any, error) { return keys.Keyfunc(token) })
		if err != nil {
			if all, _ := keys.Storage().KeyReadAll(ctx); len(all) == 0 {
				return nil, errNoKeys
			}
		}
		return key, err
	}
	buyers := newBuyers(func(token *jwt.Token) (any, error) { return find(keyNameOf(token)) },
		expect, "RS256", "ES256", "EdDSA")
	buyers.verified = &verifiedTokens{
		tokens: otter.Must(&otter.Options[[sha256.Size]byte, verifiedToken]{MaximumSize: rememberedTokens}),
		find:   find,
	}
	return buyers, nil
}
