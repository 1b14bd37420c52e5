package cli

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/services/internal/program"
	"github.com/seckill-go/seckill/services/internal/settings"
	"github.com/seckill-go/seckill/services/order/internal/identity"
)

var demoSale = client.NewSale{
	ID: "spring-drop", Currency: "USD",
	Terms: client.Terms{Name: "Spring drop", PaymentWindow: client.Duration(55 * time.Second), PaymentGrace: new(client.Duration(5 * time.Second))},
	Items: []client.NewItem{{SKU: "eu42", Name: "EU 42", Price: 19900, Stock: 500}},
}

const demoWelcome = `
The sale "%[1]s" is open. Buy as alice:

  curl -X POST %[2]s/v1/sales/%[1]s/orders -H 'Idempotency-Key: first' -H 'Authorization: Bearer %[3]s'

Watch the stock. An order left unpaid for a minute goes back on sale:

  curl %[2]s/v1/sales/%[1]s

For other buyers' tokens, payments and the admin API, load the demo's settings:

  . %[4]s

Ctrl-C stops everything and deletes the data.`

type demoCommand struct{ listenSettings }

func (c demoCommand) Run(ctx context.Context, out program.Output) error {
	if err := c.run(ctx, out); ctx.Err() == nil {
		return err
	}
	return nil // Ctrl-C, at whatever stage
}

func (c demoCommand) run(ctx context.Context, out program.Output) error {
	public, admin, err := c.listen() // first, so that a taken port costs no wait
	if err != nil {
		return err
	}
	set, err := servers.StartAll(ctx)
	if err != nil {
		return err
	}
	defer set.Stop()

	given := serveSettings{
		Service:       settings.Service{MySQL: settings.MySQL{MySQLDSN: set.MySQL.URL}, AMQPURL: set.RabbitMQ.URL, Namespace: "seckill", AdminToken: rand.Text()},
		RedisURL:      set.Redis.URL,
		tokenSettings: tokenSettings{JWTSecret: rand.Text() + rand.Text()},
		PaymentSecret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())),
	}
	if _, err := given.Migrate(ctx, migrations.Order); err != nil {
		return err
	}
	s, err := openService(ctx, given, program.NewLog(slog.LevelWarn))
	if err != nil {
		return err
	}
	defer s.close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.serve(ctx, public, admin) })
	group.Go(func() error {
		return openDemoSale(ctx, out, given, "http://"+public.Addr().String(), "http://"+admin.Addr().String())
	})
	return group.Wait()
}

// openDemoSale creates the sale and says how to buy from it. It returns when ctx ends.
func openDemoSale(ctx context.Context, out program.Output, given serveSettings, publicURL, adminURL string) (err error) {
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // past any HTTP_PROXY
	if _, err := client.NewAdmin(adminURL, given.AdminToken, client.Options{HTTPClient: direct}).CreateSale(ctx, demoSale); err != nil {
		return err
	}
	demo := struct {
		Sale     string `json:"sale"`
		URL      string `json:"url"`
		AdminURL string `json:"admin_url"`
		Token    string `json:"token"`
		Settings string `json:"settings"`
	}{Sale: demoSale.ID, URL: publicURL, AdminURL: adminURL}
	if demo.Token, err = identity.Mint(given.JWTSecret, identity.Audience{}, "alice", 24*time.Hour); err != nil {
		return err
	}
	if demo.Settings, err = saveSettings(given, demo.AdminURL); err != nil {
		return err
	}
	defer os.Remove(demo.Settings)
	if err := out.Print(demo, fmt.Sprintf(demoWelcome, demo.Sale, demo.URL, demo.Token, demo.Settings)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// saveSettings writes a file for a shell to load, which only this user can read.
func saveSettings(s serveSettings, adminURL string) (path string, err error) {
	file, err := os.CreateTemp("", "seckill-demo-*.env")
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(file, `export SECKILL_MYSQL_DSN='%s'
export SECKILL_REDIS_URL='%s'
export SECKILL_AMQP_URL='%s'
export SECKILL_JWT_SECRET='%s'
export SECKILL_PAYMENT_SECRET='%s'
export SECKILL_ADMIN_TOKEN='%s'
export SECKILL_ADMIN_URL='%s'
`, s.MySQLDSN, s.RedisURL, s.AMQPURL, s.JWTSecret, s.PaymentSecret, s.AdminToken, adminURL)
	return file.Name(), errors.Join(err, file.Close())
}
