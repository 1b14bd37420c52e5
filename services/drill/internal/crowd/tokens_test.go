package crowd

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestTokensFromAKeyVerifyWithItsPublicHalf(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	servertest.Check(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	servertest.Check(t, err)
	for method, key := range map[string]crypto.Signer{"RS256": rsaKey, "ES256": ecKey} {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		servertest.Check(t, err)
		tokens, err := TokensFromKey(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}),
			Issuer{Name: "shop", Audience: "seckill"}, 2)
		servertest.Check(t, err)
		if _, err := jwt.Parse(string(tokens.Append(nil, 1)), func(*jwt.Token) (any, error) {
			return key.Public(), nil
		},
			jwt.WithValidMethods([]string{method}), jwt.WithExpirationRequired(),
			jwt.WithIssuer("shop"), jwt.WithAudience("seckill"), jwt.WithSubject(tokens.Name(1))); err != nil {
			t.Errorf("%s: %v", method, err)
		}
	}
}
