// Command seckill-dispatch turns paid orders into shipments, and tells the warehouse.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/services/dispatch"
)

type commands struct {
	Migrate migrateCommand `cmd:"" help:"Create or update dispatch's tables in MySQL."`
	Serve   serveCommand   `cmd:"" help:"Run one instance of dispatch."`
}

type migrateCommand struct{ settings.MySQL }

func (c migrateCommand) Run(ctx context.Context, out program.Output) error {
	return c.RunMigrate(ctx, migrations.Dispatch, out)
}

type serveCommand struct {
	dispatch.Settings
	dispatch.Address
}

func (c serveCommand) Run(ctx context.Context) error {
	service, err := dispatch.Open(ctx, c.Settings, program.NewLog(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer service.Close()
	listener, err := c.Listener()
	if err != nil {
		return err
	}
	return service.Serve(ctx, listener)
}

func main() {
	os.Exit(program.Main("seckill-dispatch",
		"Turns paid orders into shipments, and tells the warehouse.", new(commands)))
}
