package demo

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/app"
	"github.com/seckill-go/seckill/services/order/internal/demo/shop"
	"github.com/seckill-go/seckill/services/order/internal/identity"
)

type shopCommand struct {
	ShopListen string `default:"127.0.0.1:8083" help:"Address of the storefront."`
	URL        string `name:"url" default:"http://127.0.0.1:8080" help:"The deployment's public API."`
	AdminURL   string `name:"admin-url" default:"http://127.0.0.1:8081" help:"Its admin API, where the sample sales are created."`
	AdminToken string `secret:"" placeholder:"TOKEN" help:"Bearer token of the admin API."`
	app.Tokens
	PaymentSecret string `secret:"" placeholder:"whsec_..." help:"Standard Webhooks secret of payment notices."`
}

func (c shopCommand) Run(ctx context.Context, out program.Output) error {
	return untilStopped(ctx, c.run(ctx, out))
}

func (c shopCommand) run(ctx context.Context, out program.Output) error {
	log := program.NewLog(slog.LevelInfo)
	store, err := c.open(log)
	if err != nil {
		return err
	}
	listener, err := program.Listen("SHOP_LISTEN", c.ShopListen)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return web.Serve(ctx, listener, store.Handler(store.Proxy()), log) })
	group.Go(func() error { store.Run(ctx); return nil })
	group.Go(func() error {
		if err := store.Stock(ctx); err != nil {
			return err
		}
		address := "http://" + listener.Addr().String()
		return out.Print(struct {
			URL string `json:"url"`
		}{address}, "The storefront is at "+address+
			". It signs in anyone and pays for anything: keep it away from real sales.")
	})
	return group.Wait()
}

// open checks the settings.
func (c shopCommand) open(log *slog.Logger) (*shop.Shop, error) {
	mint := func(buyer string) (string, error) {
		return identity.Mint(c.JWTSecret, c.Audience(), buyer, 24*time.Hour)
	}
	_, badJWTSecret := mint("anyone")
	_, badPaymentSecret := settings.Webhooks("PAYMENT_SECRET", c.PaymentSecret)
	if err := cmp.Or(program.HTTPURL("URL", c.URL), program.HTTPURL("ADMIN_URL", c.AdminURL),
		program.Required("ADMIN_TOKEN", c.AdminToken),
		program.Required("JWT_SECRET", c.JWTSecret), program.Setting("JWT_SECRET", badJWTSecret),
		program.Required("PAYMENT_SECRET", c.PaymentSecret), badPaymentSecret); err != nil {
		return nil, err
	}
	secret, _, _ := strings.Cut(c.PaymentSecret, ",")
	return shop.New(shop.Config{
		URL: c.URL, AdminURL: c.AdminURL, AdminToken: c.AdminToken,
		PaymentSecret: strings.TrimSpace(secret), Mint: mint, Log: log,
	}), nil
}
