package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

const secret = "a-secret-of-at-least-thirty-two-bytes"

var (
	audience = Audience{Issuer: "shop", Audience: "seckill"}
	check    = servertest.Check
)

type with = jwt.MapClaims

// sign makes ann's token, with some claims replaced or, by nil, left out.
func sign(t *testing.T, method jwt.SigningMethod, kid string, key any, changes with) string {
	all := with{"sub": "ann", "exp": time.Now().Unix() + 3600, "iss": "shop", "aud": []string{"other", "seckill"}}
	for name, value := range changes {
		if all[name] = value; value == nil {
			delete(all, name)
		}
	}
	token := jwt.NewWithClaims(method, all)
	if kid != "" {
		token.Header["kid"] = kid
	}
	text, err := token.SignedString(key)
	check(t, err)
	return text
}

func want(t *testing.T, b *Buyers, name, token string, want error) {
	t.Helper()
	if buyer, err := b.Buyer(token); !errors.Is(err, want) || (err == nil) != (buyer == "ann") {
		t.Errorf("%s: got %q, %v; want %v", name, buyer, err, want)
	}
}

func TestTokensSignedWithTheSecret(t *testing.T) {
	b, err := WithSecret(secret, audience)
	check(t, err)
	minted, err := Mint(secret, audience, "ann", time.Minute)
	check(t, err)
	want(t, b, "minted", minted, nil)
	want(t, b, "none", "", errBadToken)
	want(t, b, "not a JWT", "a.b.c", errBadToken)
	want(t, b, "alg none", sign(t, jwt.SigningMethodNone, "", jwt.UnsafeAllowNoneSignatureType, nil), errBadToken)
	want(t, b, "HS512", sign(t, jwt.SigningMethodHS512, "", []byte(secret), nil), errBadToken)
	want(t, b, "another key", sign(t, jwt.SigningMethodHS256, "", []byte(secret+"!"), nil), errBadToken)

	for name, test := range map[string]struct {
		claims with
		want   error
	}{
		"as other issuers write": {with{"aud": "seckill", "exp": 4e9 + 0.5, "jti": 7, "iat": "today"}, nil},
		"SUB is not sub":         {with{"sub": nil, "SUB": "ann"}, errClaims},
		"no exp":                 {with{"exp": nil}, errClaims},
		"expired":                {with{"exp": time.Now().Unix() - 1}, errExpired},
		"not yet":                {with{"nbf": time.Now().Unix() + 3600}, errClaims},
		"never":                  {with{"nbf": 1e300}, errClaims},
		"numeric sub":            {with{"sub": 7}, errBadToken},
		"long sub":               {with{"sub": strings.Repeat("a", 256)}, errClaims},
		"half a character":       {with{"sub": json.RawMessage(`"\ud800"`)}, errBadToken},
		"bad UTF-8":              {with{"sub": json.RawMessage("\"ann\xff\"")}, errBadToken},
		"another iss":            {with{"iss": "elsewhere"}, errClaims},
		"no aud":                 {with{"aud": nil}, errClaims},
	} {
		want(t, b, name, sign(t, jwt.SigningMethodHS256, "", []byte(secret), test.claims), test.want)
	}
	if _, err := WithSecret("short", audience); err == nil {
		t.Error("a short secret passed")
	}
}

// issuer publishes keys while it is up.
type issuer struct {
	keys jwkset.Storage
	up   atomic.Bool
}

func startIssuer(t *testing.T) (*issuer, *Buyers) {
	t.Parallel()
	is := &issuer{keys: jwkset.NewMemoryStorage()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if public, err := is.keys.JSONPublic(r.Context()); err == nil && is.up.Load() {
			_, _ = w.Write(public)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	b, err := WithJWKS(t.Context(), server.URL, audience, slog.New(slog.DiscardHandler))
	check(t, err)
	return is, b
}

func (is *issuer) publish(t *testing.T, kid string, key crypto.Signer) {
	jwk, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: kid}})
	check(t, err)
	check(t, is.keys.KeyWrite(t.Context(), jwk))
	is.up.Store(true)
}

func newEdKey(t *testing.T) ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	return key
}

func TestCrowdWithANewKeyIsLetIn(t *testing.T) {
	is, b := startIssuer(t)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	edKey := newEdKey(t)
	want(t, b, "before any keys", sign(t, jwt.SigningMethodES256, "ES256", ecKey, nil), errNoKeys)

	for method, key := range map[jwt.SigningMethod]crypto.Signer{
		jwt.SigningMethodRS256: rsaKey, jwt.SigningMethodES256: ecKey, jwt.SigningMethodEdDSA: edKey,
	} {
		alg := method.Alg()
		is.publish(t, alg, key)
		token := sign(t, method, alg, key, nil)
		servertest.Race(20, func(int) { want(t, b, alg, token, nil) })
		want(t, b, alg+" without a kid", sign(t, method, "", key, nil), nil)
		want(t, b, alg+" for another", sign(t, method, alg, key, with{"aud": "other"}), errClaims)
	}
	want(t, b, "a public key as a secret",
		sign(t, jwt.SigningMethodHS256, "EdDSA", []byte(edKey[32:]), nil), errBadToken)
}

func TestTokenIsRememberedOnlyWhileItAndItsKeyAreGood(t *testing.T) {
	is, b := startIssuer(t)
	key, next := newEdKey(t), newEdKey(t)
	is.publish(t, "old", key)
	token := sign(t, jwt.SigningMethodEdDSA, "old", key, nil)
	want(t, b, "at first", token, nil)
	if _, remembered := b.verified.buyer(token); !remembered {
		t.Error("it was not remembered")
	}
	other := sign(t, jwt.SigningMethodEdDSA, "old", key, with{"sub": "cy"})
	forged := other[:strings.LastIndex(other, ".")] + token[strings.LastIndex(token, "."):]
	want(t, b, "its signature on other claims", forged, errBadToken)

	ends := time.Now().Add(2 * time.Second).Truncate(time.Second)
	brief := sign(t, jwt.SigningMethodEdDSA, "old", key, with{"exp": ends.Unix()})
	want(t, b, "before its end", brief, nil)
	time.Sleep(time.Until(ends))
	want(t, b, "at its end", brief, errExpired)

	_, err := is.keys.KeyDelete(t.Context(), "old")
	check(t, err)
	is.publish(t, "next", next)
	servertest.Eventually(t, 5*time.Second, func() error {
		_, _ = b.Buyer(sign(t, jwt.SigningMethodEdDSA, "next", next, nil)) // which fetches the keys again
		if _, err := b.Buyer(token); !errors.Is(err, errBadToken) {
			return fmt.Errorf("a token of a withdrawn key gives %w", err)
		}
		return nil
	})
}
