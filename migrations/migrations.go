// Package migrations holds each service's schema, and applies it.
//
// MySQL commits DDL as it goes, before goose has recorded the version. So a migration
// is either one transaction of rows, or DDL that is safe to run twice.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"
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

// MySQL's error numbers.
const (
	duplicateColumn = 1060
	noSuchTable     = 1146
)

// Apply brings the database up to date, and returns its version. Several
// processes may call it at once, and one that was killed is finished by the next.
func (s Schema) Apply(ctx context.Context, db *sql.DB) (int64, error) {
	provider, err := s.provider(db, goose.WithSessionLocker(sessionLock(s.table())))
	if err != nil {
		return 0, err
	}
	_, err = provider.Up(ctx)
	// ADD COLUMN has no IF NOT EXISTS. It meets its own column after a run that was killed.
	failed, ok := errors.AsType[*goose.PartialError](err)
	if ok && errors.Is(err, &mysql.MySQLError{Number: duplicateColumn}) {
		if err = s.record(ctx, db, failed.Failed.Source.Version); err == nil {
			return s.Apply(ctx, db)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	if err := s.Check(ctx, db); err != nil {
		return 0, err
	}
	return provider.GetDBVersion(ctx)
}

func (s Schema) record(ctx context.Context, db *sql.DB, version int64) error {
	store, err := database.NewStore(database.DialectMySQL, s.table())
	if err != nil {
		return err
	}
	return store.Insert(ctx, db, database.InsertRequest{Version: version})
}

// Check fails, saying what to do, unless the database has exactly this schema. It writes nothing.
func (s Schema) Check(ctx context.Context, db *sql.DB) error {
	provider, err := s.provider(db)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	want := sources[len(sources)-1].Version

	var have int64
	err = db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+s.table()).Scan(&have)
	switch {
	case err != nil && !errors.Is(err, &mysql.MySQLError{Number: noSuchTable}):
		return fmt.Errorf("read the schema's version from MySQL: %w", err)
	case have < want:
		return fmt.Errorf("the database has schema version %d and this program needs %d: run `%s migrate`",
			have, want, s.program)
	case have > want:
		return fmt.Errorf("the database has schema version %d and this program knows only %d: "+
			"run the newer %s whose `%[3]s migrate` made it", have, want, s.program)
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
