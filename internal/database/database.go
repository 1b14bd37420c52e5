// Package database is how both services talk to MySQL: two pools, statements
// sent several to a round trip, and what its errors mean.
package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill-go/seckill/pkg/batch"
)

const (
	// Timeout bounds a transaction or a read that serves a batch of callers.
	Timeout = 4 * time.Second
	// PoolSize is the most connections in each of the two pools.
	PoolSize = 16
)

// DB is a pool whose statements commit as they run, and a second for InTransaction.
type DB struct {
	*sql.DB
	locking *sql.DB
	pings   *batch.Batcher[struct{}, struct{}, struct{}]
}

// Open does not connect yet. Its only error is a DSN that cannot be read.
func Open(dsn string) (*DB, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil || config.DBName == "" { // not wrapped, because it can quote the password
		return nil, errors.New("must be a MySQL DSN such as user:password@tcp(host:3306)/database")
	}
	plain, err := openPool(config, map[string]string{"autocommit": "1"}, time.Minute)
	if err != nil {
		return nil, err
	}

	// MySQL ends a transaction whose client is silent for 2 s, so a frozen instance
	// cannot hold a sale. It ends idle connections too, so the pool drops them first.
	locking, err := openPool(config, map[string]string{
		"autocommit": "0", "wait_timeout": "2", "net_read_timeout": "2", "net_write_timeout": "2",
	}, 500*time.Millisecond)
	pings := batch.New(func(struct{}, []*batch.Call[struct{}, struct{}]) error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return plain.PingContext(ctx)
	}, batch.Options[struct{}]{})
	return &DB{plain, locking, pings}, err
}

// Ready asks MySQL once for all who are asking.
func (db *DB) Ready(ctx context.Context) error {
	_, err := db.pings.Do(ctx, struct{}{}, struct{}{})
	return err
}

// Close disconnects.
func (db *DB) Close() error { return errors.Join(db.locking.Close(), db.DB.Close()) }

// openPool overrides whatever in the DSN the services depend on.
func openPool(config *mysql.Config, variables map[string]string, maxIdle time.Duration) (*sql.DB, error) {
	config = config.Clone()
	config.ParseTime, config.Loc = true, time.UTC
	config.InterpolateParams, config.MultiStatements = true, true // see Trip
	config.RejectReadOnly = true                                  // leave a demoted primary
	config.Timeout = 2 * time.Second
	config.Logger = &mysql.NopLogger{} // its errors reach us anyway
	if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TimeTruncate(time.Microsecond)); err != nil {
		return nil, err
	}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	maps.Copy(config.Params, variables)
	maps.Copy(config.Params, map[string]string{
		"time_zone": "'+00:00'",
		// A statement that we abandon stays in the lock queue until this is over.
		"innodb_lock_wait_timeout": "3",
		// Otherwise the planner probes the index for each of a batch's buyers, which doubles the cost of their read.
		"eq_range_index_dive_limit": "10",
	})
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(readCommitted{connector})
	db.SetMaxOpenConns(PoolSize)
	db.SetMaxIdleConns(PoolSize)
	db.SetConnMaxIdleTime(maxIdle)
	return db, nil
}

// readCommitted sets the isolation level once a connection. A DSN cannot: MySQL
// and MariaDB give the variable different names.
type readCommitted struct{ driver.Connector }

func (c readCommitted) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	const statement = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// InTransaction lends work a connection of the locking pool, where a transaction
// starts with the first statement. work sends the COMMIT itself: sql.Tx would cost
// two more round trips, and its Commit ignores the context. After an error or a
// panic the connection is closed, which rolls back whatever is not committed.
func (db *DB) InTransaction(ctx context.Context, work func(*sql.Conn) error) error {
	conn, err := db.locking.Conn(ctx)
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		conn.Close()
	}()
	err = work(conn)
	committed = err == nil
	return err
}

// Commit runs t as one transaction.
func (db *DB) Commit(ctx context.Context, t *Trip) error {
	t.Exec("COMMIT")
	return db.InTransaction(ctx, func(conn *sql.Conn) error { return t.Run(ctx, conn) })
}

// ReadThenWrite is a transaction of two round trips. write sees what read found.
func (db *DB) ReadThenWrite(ctx context.Context, read *Trip, write func(*Trip)) error {
	return db.InTransaction(ctx, func(conn *sql.Conn) error {
		if err := read.Run(ctx, conn); err != nil {
			return err
		}
		var t Trip
		write(&t)
		t.Exec("COMMIT")
		return t.Run(ctx, conn)
	})
}
