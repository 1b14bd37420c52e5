// Package demo runs a sample sale, with a storefront and stand-ins for the rest of a shop.
package demo

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/services/dispatch"
	"github.com/seckill-go/seckill/services/order/internal/app"
	"github.com/seckill-go/seckill/services/order/internal/demo/shop"
	"github.com/seckill-go/seckill/services/order/internal/ui/console"
)

const welcomeText = `
The sale is open. Buy in the storefront, then send a crowd from the console and watch where it is stopped.

  Storefront  %[2]s
  Console     %[5]s

Or buy as alice. An order left unpaid for a minute goes back on sale:

  curl -X POST %[2]s/v1/sales/%[1]s/orders -H 'Idempotency-Key: first' -H 'Authorization: Bearer %[3]s'

For seckill's other commands and for a drill, load the demo's settings in another terminal:

  . %[4]s

Ctrl-C stops everything and deletes the data.`

// Commands are those under `seckill demo`.
type Commands struct {
	All  allCommand  `cmd:"" default:"withargs" help:"Run everything on private servers, until Ctrl-C. This is what demo alone does."`
	Shop shopCommand `cmd:"" help:"Run only the storefront, its stand-ins and the sample sales, against a deployment."`
}

type allCommand struct {
	app.Addresses
	dispatch.Address
}

func (c allCommand) Run(ctx context.Context, out program.Output) error {
	return untilStopped(ctx, c.run(ctx, out))
}

// untilStopped makes Ctrl-C a success, at whatever stage it came.
func untilStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func (c allCommand) run(ctx context.Context, out program.Output) error {
	public, admin, err := c.Listeners() // first, so that a taken port costs no wait
	if err != nil {
		return err
	}
	shipments, err := c.Listener()
	if err != nil {
		return err
	}
	set, err := servers.StartAll(ctx)
	if err != nil {
		return err
	}
	defer set.Stop()

	given, log := privateSettings(set), program.NewLog(slog.LevelWarn)
	for _, schema := range []migrations.Schema{migrations.Order, migrations.Dispatch} {
		if _, err := given.Migrate(ctx, schema); err != nil {
			return err
		}
	}
	dispatcher, err := dispatch.Open(ctx, dispatch.Settings{Service: given.Service}, log)
	if err != nil {
		return err
	}
	defer dispatcher.Close()
	s, err := app.Open(ctx, given, log)
	if err != nil {
		return err
	}
	defer s.Close()
	store, err := shopCommand{
		URL: "http://" + public.Addr().String(), AdminURL: "http://" + admin.Addr().String(),
		AdminToken: given.AdminToken, Tokens: given.Tokens, PaymentSecret: given.PaymentSecret,
	}.open(log)
	if err != nil {
		return err
	}
	withCrowd := http.NewServeMux()
	withCrowd.Handle("/", s.Admin)
	console.Mount(withCrowd, true)
	store.MountCrowd(withCrowd)
	s.Public, s.Admin = store.Handler(s.Public), withCrowd

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Serve(ctx, public, admin) })
	group.Go(func() error { return dispatcher.Serve(ctx, shipments) })
	group.Go(func() error { store.Run(ctx); return nil })
	group.Go(func() error { return welcome(ctx, out, given, store, "http://"+shipments.Addr().String()) })
	return group.Wait()
}

func privateSettings(set *servers.Set) app.Settings {
	return app.Settings{
		Service: settings.Service{
			MySQL: settings.MySQL{MySQLDSN: set.MySQL.URL}, AMQPURL: set.RabbitMQ.URL,
			Namespace: "seckill", AdminToken: rand.Text(),
		},
		RedisURL:       set.Redis.URL,
		Tokens:         app.Tokens{JWTSecret: rand.Text() + rand.Text()},
		PaymentSecret:  "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())),
		TrustedProxies: []string{"127.0.0.0/8", "::1"}, // so that a crowd from this machine can have many addresses
	}
}

// welcome creates the sample sales and says how to buy from them. It returns when ctx ends.
func welcome(
	ctx context.Context, out program.Output, given app.Settings, store *shop.Shop, dispatchURL string,
) (err error) {
	if err := store.Stock(ctx); err != nil {
		return err
	}
	demo := struct {
		Sale        string `json:"sale"`
		URL         string `json:"url"`
		AdminURL    string `json:"admin_url"`
		DispatchURL string `json:"dispatch_url"`
		ConsoleURL  string `json:"console_url"`
		Token       string `json:"token"`
		Settings    string `json:"settings"`
	}{Sale: shop.SampleSale, URL: store.URL, AdminURL: store.AdminURL, DispatchURL: dispatchURL}
	demo.ConsoleURL = demo.AdminURL + "/#/sales/" + demo.Sale + "?token=" + given.AdminToken
	if demo.Token, err = store.Mint("alice"); err != nil {
		return err
	}
	if demo.Settings, err = saveSettings(given, demo.URL, demo.AdminURL, dispatchURL); err != nil {
		return err
	}
	defer os.Remove(demo.Settings)
	if err := out.Print(demo,
		fmt.Sprintf(welcomeText, demo.Sale, demo.URL, demo.Token, demo.Settings, demo.ConsoleURL)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// saveSettings writes a file for a shell to load, which only this user can read.
func saveSettings(s app.Settings, publicURL, adminURL, dispatchURL string) (path string, err error) {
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
export SECKILL_URL='%s'
export SECKILL_ADMIN_URL='%s'
export SECKILL_DISPATCH_URL='%s'
`, s.MySQLDSN, s.RedisURL, s.AMQPURL, s.JWTSecret, s.PaymentSecret, s.AdminToken, publicURL, adminURL, dispatchURL)
	return file.Name(), errors.Join(err, file.Close())
}
