package web

import (
	"context"
	"encoding/csv"
	"net/http"
	"regexp"
)

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`

var (
	// What a spreadsheet would run as a formula, and our own mark.
	formulaLike = regexp.MustCompile(`^(\s*[=+\-@＝＋－＠]|['\t\r\n])`)
	// What it would read as a number, a truth value or a date, and write back otherwise.
	valueLike = regexp.MustCompile(`(?i)^\s*([$(.]?\d[\d\s.,:/%)-]*(e[+-]?\d+)?|true|false|` +
		`(\d+[ -]?)?` + month + `[ -]?\d+|\d+[ -]` + month + `)\s*$`)
	// A number that it shows as it was written.
	plainNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
)

// CSVText keeps users' text from being run or changed, by the apostrophe that spreadsheets use for that.
func CSVText(value string) string {
	if formulaLike.MatchString(value) || valueLike.MatchString(value) && !plainNumber.MatchString(value) {
		return "'" + value
	}
	return value
}

// CSV is a list as a file for a spreadsheet.
type CSV[T any] struct {
	Columns []string
	Row     func(T) []string
}

// cutShort is a failure after an answer has begun.
type cutShort struct{ error }

// Stream writes the pages that walk gives, for as long as the caller reads, so
// that its memory does not grow with the list.
func (c CSV[T]) Stream(
	w http.ResponseWriter, r *http.Request, name string, walk func(context.Context, func([]T) error) error,
) error {
	out, started := csv.NewWriter(w), false
	out.UseCRLF = true
	err := walk(r.Context(), func(page []T) error {
		extendWriteTimeout(w, 0)
		if !started {
			started = true
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write([]byte("\uFEFF")) // without it, Excel takes UTF-8 for a local code page
			_ = out.Write(c.Columns)
		}
		for _, each := range page {
			_ = out.Write(c.Row(each)) // Error reports it
		}
		out.Flush()
		return out.Error()
	})
	if err != nil && started {
		return cutShort{err}
	}
	return err
}
