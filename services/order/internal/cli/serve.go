package cli

import (
	"context"
	"log/slog"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/order/internal/app"
)

type serveCommand struct{ app.Settings }

func (c serveCommand) Run(ctx context.Context) error {
	service, err := app.Open(ctx, c.Settings, program.NewLog(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer service.Close()
	public, admin, err := c.Listeners()
	if err != nil {
		return err
	}
	return service.Serve(ctx, public, admin)
}
