package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
)

const minAdminTokenBytes = 16

var validNamespace = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// Secrets are plain strings that we check ourselves: kong would quote a bad
// value, and does not name the variable of a missing one.

type mysqlSettings struct {
	MySQLDSN string `name:"mysql-dsn" secret:"" placeholder:"DSN" help:"user:password@tcp(host:3306)/database"`
}

type tokenSettings struct {
	JWTSecret   string `name:"jwt-secret" secret:"" placeholder:"SECRET" help:"Key of buyers' HS256 tokens, at least 32 bytes."`
	JWTIssuer   string `name:"jwt-issuer" placeholder:"ISS" help:"The iss of buyers' tokens."`
	JWTAudience string `name:"jwt-audience" placeholder:"AUD" help:"The aud of buyers' tokens."`
}

type listenSettings struct {
	Listen      string `default:"127.0.0.1:8080" help:"Address of the public API."`
	AdminListen string `default:"127.0.0.1:8081" help:"Address of the admin API and /metrics."`
}

type serveSettings struct {
	mysqlSettings
	RedisURL  string `name:"redis-url" secret:"" placeholder:"URL" help:"redis://:password@host:6379/0"`
	AMQPURL   string `name:"amqp-url" secret:"" placeholder:"URL" help:"amqp://user:password@host:5672/"`
	Namespace string `default:"seckill" help:"Prefix of every Redis key, queue and exchange."`
	listenSettings
	tokenSettings
	JWKSURL        string   `name:"jwks-url" secret:"" placeholder:"URL" help:"Keys of buyers' RS256, ES256 or EdDSA tokens, in place of the secret."`
	AdminToken     string   `secret:"" placeholder:"TOKEN" help:"Bearer token of the admin API, at least 16 bytes."`
	PaymentSecret  string   `secret:"" placeholder:"whsec_..." help:"Standard Webhooks secret of payment notices; several during a rotation."`
	TrustedProxies []string `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For counts."`
	CORSOrigins    []string `name:"cors-origins" placeholder:"ORIGIN" help:"Shop fronts on other origins."`
}

// forgetEmptyVariables keeps an empty variable from overriding a default.
func forgetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SECKILL_") && value == "" {
			_ = os.Unsetenv(name)
		}
	}
}

// secretFromFile reads NAME_FILE, less the newline or byte order mark that an editor adds.
func secretFromFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("secret") {
		return nil, nil
	}
	name := flag.Envs[0]
	path := os.Getenv(name + "_FILE")
	if path == "" {
		return nil, nil
	}
	if os.Getenv(name) != "" {
		return nil, fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s_FILE: %w", name, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")), nil
}

// setting names the variable that err is about.
func setting(name string, err error) error {
	if err == nil {
		return nil
	}
	return usageError{fmt.Errorf("SECKILL_%s %w", name, err)}
}

func required(name, value string) error {
	if value != "" {
		return nil
	}
	return setting(name, fmt.Errorf("is not set (or pass --%s)", strings.ToLower(strings.ReplaceAll(name, "_", "-"))))
}

func (s mysqlSettings) openLedger() (*ledger.Ledger, error) {
	if err := required("MYSQL_DSN", s.MySQLDSN); err != nil {
		return nil, err
	}
	l, err := ledger.Open(s.MySQLDSN)
	return l, setting("MYSQL_DSN", err)
}

func (s tokenSettings) audience() identity.Audience {
	return identity.Audience{Issuer: s.JWTIssuer, Audience: s.JWTAudience}
}

func (s listenSettings) listen() (public, admin net.Listener, err error) {
	if public, err = listen("LISTEN", s.Listen); err != nil {
		return nil, nil, err
	}
	if admin, err = listen("ADMIN_LISTEN", s.AdminListen); err != nil {
		return nil, nil, errors.Join(err, public.Close())
	}
	return public, admin, nil
}

func listen(name, address string) (net.Listener, error) {
	if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
		return nil, setting(name, fmt.Errorf("must be host:port: %w", err))
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: free it, or set SECKILL_%s to another address", err, name)
	}
	return listener, nil
}

// check finds what is missing or at odds, before anything is started.
func (s serveSettings) check() error {
	if err := cmp.Or(required("MYSQL_DSN", s.MySQLDSN), required("REDIS_URL", s.RedisURL), required("AMQP_URL", s.AMQPURL),
		required("ADMIN_TOKEN", s.AdminToken), required("PAYMENT_SECRET", s.PaymentSecret)); err != nil {
		return err
	}
	switch {
	case (s.JWTSecret == "") == (s.JWKSURL == ""):
		return setting("JWT_SECRET", errors.New("or SECKILL_JWKS_URL must be set, and not both"))
	case s.JWKSURL != "" && (s.JWTIssuer == "" || s.JWTAudience == ""):
		return setting("JWT_ISSUER", errors.New("and SECKILL_JWT_AUDIENCE are required with SECKILL_JWKS_URL, whose keys may sign tokens for others too"))
	case len(s.AdminToken) < minAdminTokenBytes:
		return setting("ADMIN_TOKEN", fmt.Errorf("must be at least %d bytes; `openssl rand -hex 32` makes one", minAdminTokenBytes))
	case !validNamespace.MatchString(s.Namespace):
		return setting("NAMESPACE", errors.New("must be 1 to 64 letters, digits or _ . : -"))
	}
	return nil
}

func (s serveSettings) origins() (origins []string, err error) {
	for _, text := range trimmed(s.CORSOrigins) {
		origin := strings.TrimSuffix(text, "/")
		if parsed, err := url.Parse(origin); origin != "*" && (err != nil || parsed.Host == "" || parsed.Path != "") {
			return nil, setting("CORS_ORIGINS", fmt.Errorf("has %q, which is not an origin such as https://shop.example", text))
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func trimmed(list []string) []string { return strings.Fields(strings.Join(list, " ")) }
