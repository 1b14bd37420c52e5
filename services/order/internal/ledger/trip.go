package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
)

// trip sends several statements in one round trip. MySQL stops at the first
// that fails, so a COMMIT at the end runs only if all went well.
type trip struct {
	text  strings.Builder
	args  []any
	scans []func(*sql.Rows) error
}

type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (t *trip) exec(statement string, args ...any) {
	if t.text.Len() > 0 {
		t.text.WriteByte(';')
	}
	t.text.WriteString(statement)
	t.args = append(t.args, args...)
}

// query adds a statement whose rows go to scan, one by one.
func (t *trip) query(scan func(*sql.Rows) error, statement string, args ...any) {
	t.exec(statement, args...)
	t.scans = append(t.scans, scan)
}

func (t *trip) run(ctx context.Context, s session) error {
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

// marks is the placeholders for n values.
func marks(n int) string { return strings.Repeat(",?", n)[1:] }

// tuples is the placeholders for rows rows of values.
func tuples(rows int, values []any) string {
	return strings.Repeat(",("+marks(len(values)/rows)+")", rows)[1:]
}

// anyOf is condition n times over, joined by OR.
func anyOf(n int, condition string) string {
	return condition + strings.Repeat(" OR "+condition, n-1)
}

func numbers(values []int64) []any {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return args
}

// opaque sends ids as bytes, which no character set can change or reject.
func opaque(ids []string) []any {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = []byte(id)
	}
	return args
}

// appendColumn scans rows of one column.
func appendColumn[T any](into *[]T) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		*into = append(*into, value)
		return err
	}
}
