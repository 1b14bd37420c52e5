package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
	"github.com/seckill-go/seckill/services/drill/internal/load"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

// deployment is where load goes, and the secrets that let it in.
type deployment struct {
	Target        []string `placeholder:"URL" help:"The public API: a load balancer, or each instance."`
	AdminURL      string   `name:"admin-url" default:"http://127.0.0.1:8081" help:"The admin API."`
	AdminToken    string   `secret:"" placeholder:"TOKEN" help:"Bearer token of the admin API."`
	DispatchURL   string   `name:"dispatch-url" placeholder:"URL" help:"Dispatch's API, to check the shipments."`
	PaymentSecret string   `secret:"" placeholder:"whsec_..." help:"Standard Webhooks secret of payment notices."`
	JWTSecret     string   `name:"jwt-secret" secret:"" placeholder:"SECRET" help:"Key of buyers' HS256 tokens."`
	JWTIssuer     string   `name:"jwt-issuer" placeholder:"ISS" help:"The iss of buyers' tokens."`
	JWTAudience   string   `name:"jwt-audience" placeholder:"AUD" help:"The aud of buyers' tokens."`
	JWTKeyFile    string   `name:"jwt-key-file" xor:"tokens" placeholder:"FILE" help:"In place of the secret: a private key in PEM, whose public half the JWKS has."`
	JWTKeyID      string   `name:"jwt-key-id" placeholder:"KID" help:"That key's kid."`
	TokensFile    string   `xor:"tokens" placeholder:"FILE" help:"In place of the secret: buyers' tokens, one a line."`
}

// config is the deployment's part of a drill for that many buyers or, unless exactly, fewer.
func (d deployment) config(buyers int, exactly bool, progress *report.Progress) (config load.Config, err error) {
	targets := strings.Fields(strings.Join(d.Target, " "))
	if err := cmp.Or(program.Required("TARGET", strings.Join(targets, "")),
		program.Required("ADMIN_TOKEN", d.AdminToken),
		program.Required("PAYMENT_SECRET", d.PaymentSecret)); err != nil {
		return config, err
	}
	for _, text := range targets {
		target, err := baseURL("TARGET", text)
		if err != nil {
			return config, err
		}
		config.Crowd.Targets = append(config.Crowd.Targets, target)
	}
	admin, err := baseURL("ADMIN_URL", d.AdminURL)
	if err != nil {
		return config, err
	}
	config.Admin, config.Progress = client.NewAdmin(admin.String(), d.AdminToken, client.Options{}), progress
	if d.DispatchURL != "" {
		dispatch, err := baseURL("DISPATCH_URL", d.DispatchURL)
		if err != nil {
			return config, err
		}
		config.Dispatch = new(client.NewDispatch(dispatch.String(), d.AdminToken, client.Options{}))
	}
	providers, err := settings.Webhooks("PAYMENT_SECRET", d.PaymentSecret)
	if err != nil {
		return config, err
	}
	config.Crowd.Provider = providers[0]

	if config.Crowd.Tokens, err = d.tokens(buyers+crowd.Latecomers, progress); err != nil {
		return config, err
	}
	if !exactly {
		buyers = 1
	}
	if have := config.Crowd.Tokens.Len(); have < buyers+crowd.Latecomers {
		return config, program.Usage(fmt.Errorf("--tokens-file has %d tokens, and needs %d: "+
			"one for each buyer, and %d for the last checks", have, buyers+crowd.Latecomers, crowd.Latecomers))
	}
	return config, nil
}

func (d deployment) tokens(count int, progress *report.Progress) (tokens crowd.Tokens, err error) {
	issuer := crowd.Issuer{Name: d.JWTIssuer, Audience: d.JWTAudience, KeyID: d.JWTKeyID}
	path := cmp.Or(d.TokensFile, d.JWTKeyFile)
	if path == "" {
		if d.JWTSecret == "" {
			return nil, program.Setting("JWT_SECRET",
				errors.New("is not set; against JWKS, pass --jwt-key-file or --tokens-file"))
		}
		return crowd.TokensFromSecret(d.JWTSecret, issuer)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, program.Usage(err)
	}
	if text := strings.TrimPrefix(string(content), "\uFEFF"); d.TokensFile != "" {
		tokens, err = crowd.TokensFromText(text)
	} else {
		progress.Say("Signing %d tokens.", count)
		tokens, err = crowd.TokensFromKey([]byte(text), issuer, count)
	}
	if err != nil {
		return nil, program.Usage(fmt.Errorf("%s: %w", path, err))
	}
	return tokens, nil
}

// baseURL takes host:port for http://host:port.
func baseURL(setting, text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
		return nil, program.Setting(setting,
			errors.New("must be a URL such as https://shop.example, with no password or query"))
	}
	return parsed, nil
}
