package cli

import (
	"context"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/migrations"
)

type migrateCommand struct{ settings.MySQL }

func (c migrateCommand) Run(ctx context.Context, out program.Output) error {
	return c.RunMigrate(ctx, migrations.Order, out)
}
