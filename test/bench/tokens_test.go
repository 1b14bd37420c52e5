package bench

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/test/rig"
)

// BenchmarkSignedTokens times purchases with new tokens, and then refusals with those same tokens.
func BenchmarkSignedTokens(b *testing.B) {
	const count = 10_000 // signing with RSA is slow
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	check(b, err)
	curveKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(b, err)
	_, edwardsKey, err := ed25519.GenerateKey(rand.Reader)
	check(b, err)
	keys, store := map[string]crypto.Signer{
		"RS256": rsaKey, "ES256": curveKey, "EdDSA": edwardsKey,
	}, jwkset.NewMemoryStorage()
	for name, key := range keys {
		public, err := jwkset.NewJWKFromKey(key.Public(),
			jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: name}})
		check(b, errors.Join(err, store.KeyWrite(b.Context(), public)))
	}
	jwks, err := store.JSONPublic(b.Context())
	check(b, err)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(jwks)
	}))
	defer issuer.Close()
	in, hot := openSale(b, rig.New(b), "SECKILL_JWT_SECRET=", "SECKILL_JWKS_URL="+issuer.URL,
		"SECKILL_JWT_ISSUER=shop", "SECKILL_JWT_AUDIENCE=seckill")
	in.CreateSale("gone", 0, terms)

	for i, name := range []string{"RS256", "ES256", "EdDSA"} {
		tokens := make([]string, count)
		for n := range tokens {
			token := jwt.NewWithClaims(jwt.GetSigningMethod(name), jwt.RegisteredClaims{
				Subject: buyer(i*count + n), Issuer: "shop", Audience: []string{"seckill"},
				ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
			})
			token.Header["kid"] = name
			tokens[n], err = token.SignedString(keys[name])
			check(b, err)
		}
		from := func(sale string) func(int) string {
			return func(n int) string { return purchase(sale, "x", tokens[n%count], n) }
		}
		m := inTurns(b, 0, 1, count, turn{from("hot"), hot.load})
		m = append(m, inTurns(b, 0, 1, 10*count, turn{from("gone"), to(in.URL, http.StatusConflict)},
			turn{from("gone"), startYardstick(b)})...)
		share(b, "Orders, each with a new "+name+" token", m[0].perSecond(), m[2].perSecond(), "the yardstick", 0)
		share(b, "  sold out, to tokens seen before", m[1].perSecond(), m[2].perSecond(), "the yardstick", 0)
	}
}
