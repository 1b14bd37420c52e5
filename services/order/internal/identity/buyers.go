// Package identity tells who is calling: a buyer by a JWT, the payment provider
// by a signature.
package identity

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// minSecretBytes is what RFC 7518 asks of an HS256 key.
const minSecretBytes = 32

var (
	errExpired  = sale.Refuse(sale.Unauthenticated, "The token has expired.")
	errClaims   = sale.Refuse(sale.Unauthenticated, "The token lacks exp, is not valid yet, or has the wrong iss or aud.")
	errSubject  = sale.Refuse(sale.Unauthenticated, "The token's sub must be a string of 1 to %d bytes.", sale.MaxIDBytes)
	errBadToken = sale.Refuse(sale.Unauthenticated, "Send a valid JWT as \"Authorization: Bearer <token>\".")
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

// claims keeps sub raw, because encoding/json would turn all bad UTF-8 into one
// character, and so merge distinct buyers.
type claims struct {
	jwt.RegisteredClaims
	Subject jsontext.Value `json:"sub"`
}

// Buyer returns the token's subject.
func (b *Buyers) Buyer(token string) (string, error) {
	var c claims
	switch _, err := b.parser.ParseWithClaims(token, &c, b.key); {
	case err == nil:
	case errors.Is(err, errNoKeys):
		return "", errNoKeys
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", errExpired
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return "", errClaims
	default:
		return "", errBadToken
	}
	buyer, err := jsontext.AppendUnquote(nil, c.Subject)
	if err != nil || len(buyer) == 0 || len(buyer) > sale.MaxIDBytes {
		return "", errSubject
	}
	return string(buyer), nil
}
