package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"time"

	"github.com/go-json-experiment/json"
)

// Select runs one query, and scans each of its rows.
func Select[T any](
	ctx context.Context, in Session, scan func(*sql.Rows) (T, error), query string, args ...any,
) (all []T, err error) {
	var t Trip
	t.Query(Append(&all, scan), query, args...)
	err = t.Run(ctx, in)
	return all, err
}

// Append scans rows onto the end of a list.
func Append[T any](into *[]T, scan func(*sql.Rows) (T, error)) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		value, err := scan(rows)
		*into = append(*into, value)
		return err
	}
}

// Column scans a row of one column.
func Column[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// JSONColumn is an argument or a destination that is stored as JSON.
type JSONColumn struct{ of any }

// JSON wraps a value to store, or a pointer to scan into.
func JSON(of any) JSONColumn { return JSONColumn{of} }

// Value implements driver.Valuer.
func (j JSONColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(j.of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSONColumn) Scan(column any) error {
	text, _ := column.([]byte)
	return json.Unmarshal(text, j.of)
}

// Micros scans a column of microseconds. NULL is 0.
func Micros(into *time.Duration) sql.Scanner { return (*micros)(into) }

type micros time.Duration

func (m *micros) Scan(column any) error {
	var n sql.NullInt64
	err := n.Scan(column)
	*m = micros(time.Duration(n.Int64) * time.Microsecond)
	return err
}

// Fixed scans a column of bytes into an array's slice.
type Fixed []byte

// Scan implements sql.Scanner.
func (f Fixed) Scan(column any) error {
	bytes, _ := column.([]byte)
	copy(f, bytes)
	return nil
}
