package e2e

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/test/rig"
)

func readOrders(in *rig.Instance, token string) rig.Answer {
	return in.Send("GET", in.URL+"/v1/sales/s/orders", "", "Authorization", "bearer "+token)
}

// claims are good ones, less the names that changes gives a nil.
func claims(changes jwt.MapClaims) jwt.MapClaims {
	all := jwt.MapClaims{"sub": "ann", "exp": time.Now().Add(time.Hour).Unix(), "iss": "shop", "aud": []string{"other", "seckill"}}
	for name, value := range changes {
		if all[name] = value; value == nil {
			delete(all, name)
		}
	}
	return all
}

func sign(t *testing.T, method jwt.SigningMethod, kid string, key any, claims jwt.MapClaims) string {
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = kid
	text, err := token.SignedString(key)
	check(t, err)
	return text
}

var audience = []string{"SECKILL_JWT_ISSUER=shop", "SECKILL_JWT_AUDIENCE=seckill"}

func TestTokensSignedWithTheSecret(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start(audience...)
	a.CreateSale("s", 1, noLimits)
	minted, _ := d.Run(audience, "token", "ann")
	readOrders(a, strings.TrimSpace(minted)).Want(t, "200")
	readOrders(a, rig.Sign(claims(jwt.MapClaims{"aud": "seckill", "exp": 4e9 + 0.5, "role": []int{1}}))).Want(t, "200")

	for name, token := range map[string]string{
		"none":          "",
		"not a JWT":     "a.b.c",
		"alg none":      sign(t, jwt.SigningMethodNone, "", jwt.UnsafeAllowNoneSignatureType, claims(nil)),
		"HS512":         sign(t, jwt.SigningMethodHS512, "", []byte(rig.JWTSecret), claims(nil)),
		"another key":   sign(t, jwt.SigningMethodHS256, "", []byte(rig.JWTSecret+"!"), claims(nil)),
		"no exp":        rig.Sign(claims(jwt.MapClaims{"exp": nil})),
		"expired":       rig.Sign(claims(jwt.MapClaims{"exp": time.Now().Unix() - 1})),
		"not yet":       rig.Sign(claims(jwt.MapClaims{"nbf": time.Now().Unix() + 60})),
		"no sub":        rig.Sign(claims(jwt.MapClaims{"sub": nil})),
		"numeric sub":   rig.Sign(claims(jwt.MapClaims{"sub": 7})),
		"long sub":      rig.Sign(claims(jwt.MapClaims{"sub": strings.Repeat("a", 256)})),
		"bad UTF-8 sub": rig.Sign(claims(jwt.MapClaims{"sub": json.RawMessage(`"\ud800"`)})),
		"another iss":   rig.Sign(claims(jwt.MapClaims{"iss": "elsewhere"})),
		"no aud":        rig.Sign(claims(jwt.MapClaims{"aud": nil})),
	} {
		equal(t, name, readOrders(a, token).String(), "401 unauthenticated")
	}
}

func TestTokensSignedWithRotatingKeys(t *testing.T) {
	t.Parallel()
	keys, up := jwkset.NewMemoryStorage(), atomic.Bool{}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if public, err := keys.JSONPublic(r.Context()); err == nil && up.Load() {
			_, _ = w.Write(public)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(provider.Close)
	a := rig.New(t).Start(append(audience, "SECKILL_JWT_SECRET=", "SECKILL_JWKS_URL="+provider.URL)...)
	a.CreateSale("s", 1, noLimits)

	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	readOrders(a, sign(t, jwt.SigningMethodES256, "ES256", ecKey, claims(nil))).Want(t, "503 unavailable")
	up.Store(true)

	for method, key := range map[jwt.SigningMethod]crypto.Signer{jwt.SigningMethodRS256: rsaKey, jwt.SigningMethodES256: ecKey, jwt.SigningMethodEdDSA: edKey} {
		jwk, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: method.Alg()}})
		check(t, err)
		check(t, keys.KeyWrite(t.Context(), jwk))
		token := sign(t, method, method.Alg(), key, claims(nil))
		equal(t, "a crowd with a new "+method.Alg()+" key",
			tally(race(20, both(a, a), func(in *rig.Instance, _ int) rig.Answer { return readOrders(in, token) })), counts{"200": 20})
		readOrders(a, sign(t, method, method.Alg(), key, claims(jwt.MapClaims{"aud": "other"}))).Want(t, "401 unauthenticated")
	}
	readOrders(a, sign(t, jwt.SigningMethodHS256, "EdDSA", []byte(edKey[32:]), claims(nil))).Want(t, "401 unauthenticated")

	// A token that has passed is remembered, but only for as long as its key is published.
	remembered := sign(t, jwt.SigningMethodEdDSA, "EdDSA", edKey, claims(jwt.MapClaims{"sub": "bob"}))
	readOrders(a, remembered).Want(t, "200")
	forged := strings.Split(sign(t, jwt.SigningMethodEdDSA, "EdDSA", edKey, claims(jwt.MapClaims{"sub": "cy"})), ".")
	readOrders(a, forged[0]+"."+forged[1]+remembered[strings.LastIndex(remembered, "."):]).Want(t, "401 unauthenticated")
	must(keys.KeyDelete(t.Context(), "EdDSA"))(t)
	await(t, 10*time.Second, "401 unauthenticated", func() rig.Answer {
		readOrders(a, sign(t, jwt.SigningMethodES256, "unknown", ecKey, claims(nil))).Want(t, "401 unauthenticated") // which fetches the keys again
		return readOrders(a, remembered)
	})
}
