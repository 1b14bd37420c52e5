// Package identity tells who is calling: a buyer by a JWT, the payment provider
// by a signature.
package identity

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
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
//
// It takes the steps of jwt.Parser one by one, because that would read the same
// header anew for each request, and the claims twice: a tenth of a purchase's cost.
type Buyers struct {
	methods   []string
	verify    verifier
	validator *jwt.Validator
	header    atomic.Pointer[jwt.Token] // of the last good token; Raw is its text
}

func newBuyers(verify verifier, expect Audience, methods ...string) *Buyers {
	options := []jwt.ParserOption{jwt.WithExpirationRequired(), jwt.WithIssuer(expect.Issuer)}
	if expect.Audience != "" {
		options = append(options, jwt.WithAudience(expect.Audience))
	}
	return &Buyers{methods: methods, verify: verify, validator: jwt.NewValidator(options...)}
}

// WithSecret accepts tokens signed with HS256.
func WithSecret(secret string, expect Audience) (*Buyers, error) {
	if err := checkSecret(secret); err != nil {
		return nil, err
	}
	return newBuyers(bySecret(secret), expect, "HS256"), nil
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

// readClaims does without encoding/json, which turns all bad UTF-8 into one
// character and so would merge distinct buyers.
func readClaims(segment string) (*jwt.RegisteredClaims, error) {
	var read struct {
		Subject   string           `json:"sub"`
		Issuer    string           `json:"iss"`
		Audience  jwt.ClaimStrings `json:"aud"`
		ExpiresAt *float64         `json:"exp"`
		NotBefore *float64         `json:"nbf"`
	}
	err := decodeSegment(segment, &read)
	return &jwt.RegisteredClaims{Subject: read.Subject, Issuer: read.Issuer, Audience: read.Audience, ExpiresAt: date(read.ExpiresAt), NotBefore: date(read.NotBefore)}, err
}

func decodeSegment(segment string, into any) error {
	text, err := base64.RawURLEncoding.DecodeString(segment)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func date(seconds *float64) *jwt.NumericDate {
	if seconds == nil {
		return nil
	}
	return &jwt.NumericDate{Time: time.Unix(int64(*seconds), 0)}
}

// Buyer returns the token's subject.
func (b *Buyers) Buyer(token string) (string, error) {
	claims, err := b.signedClaims(token)
	switch {
	case errors.Is(err, errNoKeys):
		return "", errNoKeys
	case err != nil:
		return "", errBadToken
	}
	switch err := b.validator.Validate(claims); {
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", errExpired
	case err != nil || sale.CheckID("sub", claims.Subject) != nil:
		return "", errClaims
	}
	return claims.Subject, nil
}

func (b *Buyers) signedClaims(token string) (*jwt.RegisteredClaims, error) {
	head, rest, _ := strings.Cut(token, ".")
	payload, tail, whole := strings.Cut(rest, ".")
	signature, err := base64.RawURLEncoding.DecodeString(tail)
	if !whole || err != nil {
		return nil, jwt.ErrTokenMalformed
	}
	header := b.header.Load()
	known := header != nil && header.Raw == head
	if !known {
		header = &jwt.Token{Raw: head}
		err := decodeSegment(head, &header.Header)
		method, _ := header.Header["alg"].(string)
		if err != nil || !slices.Contains(b.methods, method) {
			return nil, jwt.ErrTokenUnverifiable
		}
		header.Method = jwt.GetSigningMethod(method)
	}
	if err := b.verify(header, token[:len(head)+1+len(payload)], signature); err != nil {
		return nil, err
	}
	if !known {
		b.header.Store(header)
	}
	return readClaims(payload)
}
