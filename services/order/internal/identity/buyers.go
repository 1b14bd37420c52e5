// Package identity tells who is calling: a buyer by a JWT, the payment provider
// by a signature.
package identity

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// minSecretBytes is what RFC 7518 asks of an HS256 key.
const minSecretBytes = 32

var (
	errExpired = web.Unauthenticated("The token has expired.")
	errClaims  = web.Unauthenticated(
		"The token needs an exp, a sub of 1 to 255 bytes, the right iss and aud, and no nbf in the future.")
	errBadToken = web.Unauthenticated(`Send a valid JWT, whose sub is a string, as "Authorization: Bearer <token>".`)
)

// Audience is who must have issued a token, and for whom. An empty field is not checked.
type Audience struct{ Issuer, Audience string }

// Buyers checks buyers' tokens.
type Buyers struct {
	parser   *jwt.Parser
	key      jwt.Keyfunc
	verified *verifiedTokens // nil where checking a token again costs no more than remembering it
}

func newBuyers(key jwt.Keyfunc, expect Audience, methods ...string) *Buyers {
	options := []jwt.ParserOption{
		jwt.WithValidMethods(methods),
		jwt.WithExpirationRequired(),
		jwt.WithIssuer(expect.Issuer),
	}
	if expect.Audience != "" {
		options = append(options, jwt.WithAudience(expect.Audience))
	}
	return &Buyers{parser: jwt.NewParser(options...), key: key}
}

// WithSecret accepts tokens signed with HS256.
func WithSecret(secret string, expect Audience) (*Buyers, error) {
	key := []byte(secret)
	return newBuyers(func(*jwt.Token) (any, error) { return key, nil }, expect, "HS256"), checkSecret(secret)
}

func checkSecret(secret string) error {
	if len(secret) < minSecretBytes {
		return fmt.Errorf("must be at least %d bytes; `openssl rand -hex 32` makes one", minSecretBytes)
	}
	return nil
}

// Mint signs a token that WithSecret accepts.
func Mint(secret string, audience Audience, buyer string, lifetime time.Duration) (string, error) {
	if err := checkSecret(secret); err != nil {
		return "", err
	}
	claims := jwt.RegisteredClaims{
		Subject: buyer, Issuer: audience.Issuer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime)),
	}
	if audience.Audience != "" {
		claims.Audience = jwt.ClaimStrings{audience.Audience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

type claims struct{ jwt.RegisteredClaims }

// UnmarshalJSON does without encoding/json, which takes SUB for sub, and turns all bad
// UTF-8 into one character and so would merge distinct buyers. It reads only what is used.
func (c *claims) UnmarshalJSON(text []byte) error {
	var read struct {
		Subject   string           `json:"sub"`
		Issuer    string           `json:"iss"`
		Audience  jwt.ClaimStrings `json:"aud"`
		ExpiresAt *float64         `json:"exp"`
		NotBefore *float64         `json:"nbf"`
	}
	err := json.Unmarshal(text, &read)
	c.Subject, c.Issuer, c.Audience = read.Subject, read.Issuer, read.Audience
	c.ExpiresAt, c.NotBefore = date(read.ExpiresAt), date(read.NotBefore)
	return err
}

// date bounds its seconds, since a number too large for an int64 would wrap into the past.
func date(seconds *float64) *jwt.NumericDate {
	if seconds == nil {
		return nil
	}
	return &jwt.NumericDate{Time: time.Unix(int64(min(max(*seconds, 0), 1e15)), 0)}
}

// Buyer returns the token's subject.
func (b *Buyers) Buyer(text string) (string, error) {
	if buyer, ok := b.verified.buyer(text); ok {
		return buyer, nil
	}
	var (
		c   claims
		key any
	)
	token, err := b.parser.ParseWithClaims(text, &c, func(token *jwt.Token) (_ any, err error) {
		key, err = b.key(token)
		return key, err
	})
	switch {
	case errors.Is(err, errNoKeys):
		return "", errNoKeys
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", errExpired
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return "", errClaims
	case err != nil:
		return "", errBadToken
	case sale.CheckID("sub", c.Subject) != nil:
		return "", errClaims
	}
	b.verified.remember(token, &c, key)
	return c.Subject, nil
}
