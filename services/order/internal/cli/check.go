package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/services/order/internal/app"
	"github.com/seckill-go/seckill/services/order/internal/cli/checkup"
	"github.com/seckill-go/seckill/services/order/internal/identity"
)

type checkCommand struct{ app.Settings }

func (c checkCommand) Run(ctx context.Context, out program.Output) error {
	report, err := c.tryServers(ctx)
	if err != nil {
		return err
	}
	report = append(report, c.trySecrets()...)

	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, finding := range report {
		fmt.Fprintf(columns, "%s\t%s\t%s\n", finding.Level, finding.Check, finding.Detail)
	}
	_ = columns.Flush() // a Builder never fails
	failed := report.Count(checkup.Fail)
	if err := out.Print(struct {
		OK       bool           `json:"ok"`
		Findings checkup.Report `json:"findings"`
	}{failed == 0, report}, strings.TrimSpace(text.String())); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(report))
}

func (c checkCommand) tryServers(ctx context.Context) (checkup.Report, error) {
	db, err := c.Database()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	quiet := slog.New(slog.DiscardHandler)
	redis, err := c.Redis(quiet)
	if err != nil {
		return nil, err
	}
	defer redis.Close()
	broker, err := c.Broker(quiet)
	if err != nil {
		return nil, err
	}
	defer broker.Close()

	ctx, cancel := context.WithTimeout(ctx, 2*database.Timeout)
	defer cancel()
	var (
		reports [3]checkup.Report
		trying  sync.WaitGroup
	)
	trying.Go(func() { reports[0] = checkup.MySQL(ctx, db) })
	trying.Go(func() { reports[1] = checkup.Redis(ctx, redis, c.Namespace) })
	trying.Go(func() { reports[2] = checkup.RabbitMQ(ctx, broker) })
	trying.Wait()
	return slices.Concat(reports[:]...), nil
}

func (c checkCommand) trySecrets() (report checkup.Report) {
	secrets := []checkup.Secret{{Name: "SECKILL_ADMIN_TOKEN", Value: c.AdminToken, Invalid: c.CheckAdminToken()}}
	if c.JWKSURL != "" {
		report = checkup.JWKS(c.JWKSURL)
	} else {
		_, err := identity.WithSecret(c.JWTSecret, c.Audience())
		secrets = append(secrets,
			checkup.Secret{Name: "SECKILL_JWT_SECRET", Value: c.JWTSecret, Invalid: program.Setting("JWT_SECRET", err)})
	}
	for secret := range strings.SplitSeq(c.PaymentSecret, ",") {
		key, err := settings.WebhookKey("PAYMENT_SECRET", secret)
		secrets = append(secrets,
			checkup.Secret{Name: "SECKILL_PAYMENT_SECRET", Value: cmp.Or(string(key), secret), Invalid: err})
	}
	return append(report, checkup.Secrets(secrets...)...)
}
