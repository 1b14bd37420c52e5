// Package migrations holds each service's schema, and applies it.
//
// A migration is one statement, because MySQL commits DDL as it goes.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed */*.sql
var files embed.FS

// Schema is one service's migrations. Services may share a database.
type Schema struct{ folder, program string }

// The two services' schemas.
var (
	Order    = Schema{folder: "order", program: "seckill"}
	Dispatch = Schema{folder: "dispatch", program: "seckill-dispatch"}
)

func (s Schema) table() string { return s.folder + "_migrations" }

// Apply brings the database up to date, and returns its version. Several
// processes may call it at once.
func (s Schema) Apply(ctx context.Context, db *sql.DB) (int64, error) {
	locker, err := lock.NewMySQLTableLocker(lock.WithTableName(s.table()+"_lock"), lock.WithTableLockTimeout(time.Second, 300))
	if err != nil {
		return 0, err
	}
	provider, err := s.provider(db, goose.WithLocker(locker))
	if err != nil {
		return 0, err
	}
	if _, err := provider.Up(ctx); err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	if err := s.Check(ctx, db); err != nil {
		return 0, err
	}
	return provider.GetDBVersion(ctx)
}

// Check fails, saying what to do, unless the database has exactly this schema. It writes nothing.
func (s Schema) Check(ctx context.Context, db *sql.DB) error {
	provider, err := s.provider(db)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	want := sources[len(sources)-1].Version

	const noSuchTable = 1146
	var have int64
	err = db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+s.table()).Scan(&have)
	switch {
	case err != nil && !errors.Is(err, &mysql.MySQLError{Number: noSuchTable}):
		return fmt.Errorf("read the schema's version from MySQL: %w", err)
	case have < want:
		return fmt.Errorf("the database has schema version %d and this program needs %d: run `%s migrate`", have, want, s.program)
	case have > want:
		return fmt.Errorf("the database has schema version %d and this program knows only %d: run the newer %s whose `%[3]s migrate` made it", have, want, s.program)
	}
	return nil
}

func (s Schema) provider(db *sql.DB, options ...goose.ProviderOption) (*goose.Provider, error) {
	folder, err := fs.Sub(files, s.folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectMySQL, db, folder, append(options, goose.WithTableName(s.table()))...)
}
