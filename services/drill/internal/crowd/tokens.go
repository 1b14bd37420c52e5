package crowd

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/errgroup"
)

// Tokens gives each buyer, by index, a name and a JWT.
type Tokens interface {
	Len() int
	Name(buyer int) string
	Append(to []byte, buyer int) []byte
}

const tokenLife = 24 * time.Hour

// Issuer is what tokens say of themselves. Any field may be empty.
type Issuer struct{ Name, Audience, KeyID string }

// signer makes each token when it is needed, so a million cost no memory.
type signer struct {
	method jwt.SigningMethod
	key    any
	// header is encoded. The claims lack only the buyer's name, which goes between their halves.
	header, before, after string
}

// TokensFromSecret signs with HS256.
func TokensFromSecret(secret string, issuer Issuer) (Tokens, error) {
	return newSigner(jwt.SigningMethodHS256, []byte(secret), issuer)
}

func newSigner(method jwt.SigningMethod, key any, issuer Issuer) (*signer, error) {
	const blank = "\x00"
	claims := jwt.RegisteredClaims{
		Subject: blank, Issuer: issuer.Name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(tokenLife)),
	}
	if issuer.Audience != "" {
		claims.Audience = jwt.ClaimStrings{issuer.Audience}
	}
	token := jwt.NewWithClaims(method, claims)
	if issuer.KeyID != "" {
		token.Header["kid"] = issuer.KeyID
	}
	sample, err := token.SignedString(key) // also shows that the key can sign
	if err != nil {
		return nil, err
	}
	parts := strings.Split(sample, ".")
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	before, after, _ := strings.Cut(string(payload), `\u0000`)
	return &signer{method, key, parts[0], before, after}, err
}

func (s *signer) Len() int { return math.MaxInt32 }

// Name scatters the buyers, because real ids do not arrive in index order.
func (s *signer) Name(buyer int) string { return fmt.Sprintf("drill-%08x", uint32(buyer)*2654435761) }

func (s *signer) Append(to []byte, buyer int) []byte {
	start := len(to)
	to = base64.RawURLEncoding.AppendEncode(join(to, s.header, "."),
		join(make([]byte, 0, 256), s.before, s.Name(buyer), s.after))
	signature, _ := s.method.Sign(string(to[start:]), s.key) // newSigner has tried the key
	return base64.RawURLEncoding.AppendEncode(append(to, '.'), signature)
}

// TokensFromKey signs with a private key in PEM. That is slow, so it signs them all now.
func TokensFromKey(pem []byte, issuer Issuer, count int) (Tokens, error) {
	method, key, err := parseKey(pem)
	if err != nil {
		return nil, err
	}
	s, err := newSigner(method, key, issuer)
	if err != nil {
		return nil, err
	}
	all := make(list, count)
	var signing errgroup.Group
	signing.SetLimit(runtime.GOMAXPROCS(0))
	for buyer := range all {
		signing.Go(func() error {
			all[buyer] = listed{s.Name(buyer), string(s.Append(nil, buyer))}
			return nil
		})
	}
	return all, signing.Wait()
}

func parseKey(pem []byte) (jwt.SigningMethod, any, error) {
	if key, err := jwt.ParseRSAPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodRS256, key, nil
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodES256, key, nil
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM(pem); err == nil {
		return jwt.SigningMethodEdDSA, key, nil
	}
	return nil, nil, errors.New("it is not an RSA, P-256 or Ed25519 private key in PEM")
}

type listed struct{ name, token string }

type list []listed

// TokensFromText takes one token a line, each of another buyer.
func TokensFromText(text string) (Tokens, error) {
	var all list
	lineOf := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		var claims jwt.RegisteredClaims
		if _, _, err := jwt.NewParser().ParseUnverified(line, &claims); err != nil || claims.Subject == "" {
			return nil, fmt.Errorf("line %d is not a JWT with a sub", i+1)
		}
		if earlier, ok := lineOf[claims.Subject]; ok {
			return nil, fmt.Errorf("lines %d and %d are of one buyer", earlier, i+1)
		}
		lineOf[claims.Subject] = i + 1
		all = append(all, listed{claims.Subject, line})
	}
	return all, nil
}

func (l list) Len() int                           { return len(l) }
func (l list) Name(buyer int) string              { return l[buyer].name }
func (l list) Append(to []byte, buyer int) []byte { return append(to, l[buyer].token...) }
