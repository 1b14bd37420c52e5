package cli

import (
	"context"

	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/services/internal/program"
	"github.com/seckill-go/seckill/services/internal/settings"
)

type migrateCommand struct{ settings.MySQL }

func (c migrateCommand) Run(ctx context.Context, out program.Output) error {
	return c.RunMigrate(ctx, migrations.Order, out)
}
