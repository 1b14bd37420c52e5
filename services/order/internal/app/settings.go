package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9/logging"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/services/order/internal/identity"
)

// Tokens is the settings of buyers' tokens.
type Tokens struct {
	JWTSecret   string `name:"jwt-secret" secret:"" placeholder:"SECRET" help:"Key of buyers' HS256 tokens, at least 32 bytes."`
	JWTIssuer   string `name:"jwt-issuer" placeholder:"ISS" help:"The iss of buyers' tokens."`
	JWTAudience string `name:"jwt-audience" placeholder:"AUD" help:"The aud of buyers' tokens."`
}

// Addresses is where an instance listens.
type Addresses struct {
	Listen      string `default:"127.0.0.1:8080" help:"Address of the public API."`
	AdminListen string `default:"127.0.0.1:8081" help:"Address of the admin API and /metrics."`
}

// Settings are an instance's.
type Settings struct {
	settings.Service
	RedisURL string `name:"redis-url" secret:"" placeholder:"URL" help:"redis://:password@host:6379/0"`
	Addresses
	Tokens
	JWKSURL        string   `name:"jwks-url" secret:"" placeholder:"URL" help:"Keys of buyers' RS256, ES256 or EdDSA tokens, in place of the secret."`
	PaymentSecret  string   `secret:"" placeholder:"whsec_..." help:"Standard Webhooks secret of payment notices; several during a rotation."`
	TrustedProxies []string `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For counts."`
	CORSOrigins    []string `name:"cors-origins" placeholder:"ORIGIN" help:"Shop fronts on other origins."`
}

// Audience is who must have issued a token, and for whom.
func (s Tokens) Audience() identity.Audience {
	return identity.Audience{Issuer: s.JWTIssuer, Audience: s.JWTAudience}
}

// Listeners listens on both addresses.
func (s Addresses) Listeners() (public, admin net.Listener, err error) {
	if public, err = program.Listen("LISTEN", s.Listen); err != nil {
		return nil, nil, err
	}
	if admin, err = program.Listen("ADMIN_LISTEN", s.AdminListen); err != nil {
		return nil, nil, errors.Join(err, public.Close())
	}
	return public, admin, nil
}

// check finds what is missing or at odds, before anything is started.
func (s Settings) check() error {
	if err := cmp.Or(s.Check(), program.Required("PAYMENT_SECRET", s.PaymentSecret)); err != nil {
		return err
	}
	switch {
	case (s.JWTSecret == "") == (s.JWKSURL == ""):
		return program.Setting("JWT_SECRET", errors.New("or SECKILL_JWKS_URL must be set, and not both"))
	case s.JWKSURL != "" && (s.JWTIssuer == "" || s.JWTAudience == ""):
		return program.Setting("JWT_ISSUER", errors.New(
			"and SECKILL_JWT_AUDIENCE are required with SECKILL_JWKS_URL, whose keys may sign tokens for others too"))
	}
	return nil
}

// Redis does not connect yet.
func (s Settings) Redis(log *slog.Logger) (*redisconn.Client, error) {
	if err := program.Required("REDIS_URL", s.RedisURL); err != nil {
		return nil, err
	}
	logging.Disable() // go-redis would print each failure; the breaker logs the change
	client, err := redisconn.Open(s.RedisURL, log)
	return client, program.Setting("REDIS_URL", err)
}

func (s Settings) buyers(ctx context.Context, log *slog.Logger) (*identity.Buyers, error) {
	if s.JWKSURL != "" {
		if err := program.HTTPURL("JWKS_URL", s.JWKSURL); err != nil {
			return nil, err
		}
		buyers, err := identity.WithJWKS(ctx, s.JWKSURL, s.Audience(), log)
		return buyers, program.Setting("JWKS_URL", err)
	}
	buyers, err := identity.WithSecret(s.JWTSecret, s.Audience())
	return buyers, program.Setting("JWT_SECRET", err)
}

func (s Settings) origins() (origins []string, err error) {
	for _, text := range trimmed(s.CORSOrigins) {
		origin := strings.TrimSuffix(text, "/")
		if parsed, err := url.Parse(origin); origin != "*" && (err != nil || parsed.Host == "" || parsed.Path != "") {
			return nil, program.Setting("CORS_ORIGINS",
				fmt.Errorf("has %q, which is not an origin such as https://shop.example", text))
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func trimmed(list []string) []string { return strings.Fields(strings.Join(list, " ")) }
