package cli

import (
	"context"
	"fmt"
)

type migrateCommand struct{ mysqlSettings }

func (c migrateCommand) Run(ctx context.Context, out output) error {
	version, err := c.migrate(ctx)
	if err != nil {
		return err
	}
	return out.print(struct {
		Version int64 `json:"version"`
	}{version}, fmt.Sprintf("The schema is up to date, at version %d.", version))
}

func (s mysqlSettings) migrate(ctx context.Context) (int64, error) {
	l, err := s.openLedger()
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.Migrate(ctx)
}
