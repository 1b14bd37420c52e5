package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/test/rig"
)

func readOrders(in *rig.Instance, token string) rig.Answer {
	return in.Send("GET", in.URL+"/v1/sales/s/orders", "", "Authorization", "bearer "+token)
}

var audience = []string{"SECKILL_JWT_ISSUER=shop", "SECKILL_JWT_AUDIENCE=seckill"}

func TestTokensSignedWithTheSecret(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start(audience...)
	a.CreateSale("s", 1, noLimits)
	minted, _ := d.Run(audience, "token", "ann")
	readOrders(a, strings.TrimSpace(minted)).Want(t, "200")
	readOrders(a, rig.Token("ann")).Want(t, "401 unauthenticated") // it names no issuer
	readOrders(a, "").Want(t, "401 unauthenticated")
}

func TestTokensSignedWithPublishedKeys(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	var up atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":%q}]}`,
			base64.RawURLEncoding.EncodeToString(public))
	}))
	t.Cleanup(provider.Close)
	a := rig.New(t).Start(append(audience, "SECKILL_JWT_SECRET=", "SECKILL_JWKS_URL="+provider.URL)...)
	a.CreateSale("s", 1, noLimits)

	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA,
		jwt.MapClaims{"sub": "ann", "exp": 4e9, "iss": "shop", "aud": "seckill"})
	token.Header["kid"] = "k"
	signed, err := token.SignedString(private)
	check(t, err)
	readOrders(a, signed).Want(t, "503 unavailable")
	up.Store(true)
	readOrders(a, signed).Want(t, "200")
	readOrders(a, rig.Token("ann")).Want(t, "401 unauthenticated")
}
