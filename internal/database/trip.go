package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
)

// Trip sends several statements in one round trip. MySQL stops at the first
// that fails, so a COMMIT at the end runs only if all went well.
type Trip struct {
	text  strings.Builder
	args  []any
	scans []func(*sql.Rows) error
}

// Session is a pool, a connection or a transaction.
type Session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Exec adds a statement.
func (t *Trip) Exec(statement string, args ...any) {
	if t.text.Len() > 0 {
		t.text.WriteByte(';')
	}
	t.text.WriteString(statement)
	t.args = append(t.args, args...)
}

// Query adds a statement whose rows go to scan, one by one.
func (t *Trip) Query(scan func(*sql.Rows) error, statement string, args ...any) {
	t.Exec(statement, args...)
	t.scans = append(t.scans, scan)
}

// Run sends the statements, and scans what they found.
func (t *Trip) Run(ctx context.Context, s Session) error {
	if t.text.Len() == 0 {
		return nil
	}
	if len(t.scans) == 0 {
		_, err := s.ExecContext(ctx, t.text.String(), t.args...)
		return err
	}
	rows, err := s.QueryContext(ctx, t.text.String(), t.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for i, scan := range t.scans {
		if i > 0 && !rows.NextResultSet() {
			return cmp.Or(rows.Err(), errors.New("MySQL sent too few results"))
		}
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
	}
	return cmp.Or(rows.Err(), rows.Close())
}

// Marks is the placeholders for n values.
func Marks(n int) string { return strings.Repeat(",?", n)[1:] }

// Tuples is the placeholders for rows rows of values.
func Tuples(rows int, values []any) string {
	return strings.Repeat(",("+Marks(len(values)/rows)+")", rows)[1:]
}

// AnyOf is condition n times over, joined by OR.
func AnyOf(n int, condition string) string {
	return condition + strings.Repeat(" OR "+condition, n-1)
}

// Numbers are values as arguments.
func Numbers(values []int64) []any {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return args
}

// Opaque sends ids as bytes, which no character set can change or reject.
func Opaque(ids []string) []any {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = []byte(id)
	}
	return args
}
