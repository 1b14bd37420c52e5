// Package identity tells who is calling: a buyer by a JWT, the payment provider
// by a signature.
package identity

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// minSecretBytes is what RFC 7518 asks of an HS256 key.
const minSecretBytes = 32

var (
	errExpired  = sale.Refuse(sale.Unauthenticated, "The token has expired.")
	errClaims   = sale.Refuse(sale.Unauthenticated, "The token needs an exp, a sub of 1 to %d bytes, the right iss and aud, and no nbf in the future.", sale.MaxIDBytes)
	errBadToken = sale.Refuse(sale.Unauthenticated, "Send a valid JWT, whose sub is a string, as \"Authorization: Bearer <token>\".")
)

// Audience is who must have issued a token, and for whom. An empty field is not checked.
type Audience struct{ Issuer, Audience string }

// Buyers checks buyers' tokens.
type Buyers struct {
	parser *jwt.Parser
	key    jwt.Keyfunc
}

func newBuyers(key jwt.Keyfunc, expect Audience, methods ...string) *Buyers {
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithIssuer(expect.Issuer)}
	if expect.Audience != "" {
		options = append(options, jwt.WithAudience(expect.Audience))
	}
	return &Buyers{parser: jwt.NewParser(options...), key: key}
}

// WithSecret accepts tokens signed with HS256.
func WithSecret(secret string, expect Audience) (*Buyers, error) {
	if err := checkSecret(secret); err != nil {
		return nil, err
	}
	var key any = []byte(secret)
	return newBuyers(func(*jwt.Token) (any, error) { return key, nil }, expect, "HS256"), nil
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
	claims := jwt.RegisteredClaims{Subject: buyer, Issuer: audience.Issuer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime))}
	if audience.Audience != "" {
		claims.Audience = jwt.ClaimStrings{audience.Audience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

// claims is what we read of a token.
type claims struct {
	jwt.RegisteredClaims
}

// UnmarshalJSON spares each request encoding/json, which is slower, and which turns
// all bad UTF-8 into one character and so would merge distinct buyers.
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

func date(seconds *float64) *jwt.NumericDate {
	if seconds == nil {
		return nil
	}
	return &jwt.NumericDate{Time: time.Unix(int64(*seconds), 0)}
}

// Buyer returns the token's subject.
func (b *Buyers) Buyer(token string) (string, error) {
	var c claims
	switch _, err := b.parser.ParseWithClaims(token, &c, b.key); {
	case err == nil && sale.CheckID("sub", c.Subject) == nil:
		return c.Subject, nil
	case err == nil || errors.Is(err, jwt.ErrTokenInvalidClaims) && !errors.Is(err, jwt.ErrTokenExpired):
		return "", errClaims
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", errExpired
	case errors.Is(err, errNoKeys):
		return "", errNoKeys
	default:
		return "", errBadToken
	}
}
