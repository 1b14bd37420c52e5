package web

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxPage is the most rows in a page.
const maxPage = 1000

var errBadCursor = Invalid("cursor", "must be a next_cursor from this list")

// ParseQuery refuses parameters other than those named: a mistyped filter would list everything.
func ParseQuery(r *http.Request, names ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, Invalid("query", "is malformed: %v", err)
	}
	for name, values := range query {
		if !slices.Contains(names, name) {
			return nil, Invalid(name, "is not a parameter of this request")
		} else if len(values) > 1 {
			return nil, Invalid(name, "must be given once")
		}
	}
	return query, nil
}

// Cursor is the key of a list's row. A list uses either part, or both.
type Cursor struct {
	Number int64
	Text   string
}

// ListQuery is the query of a paged list.
type ListQuery struct {
	url.Values
	Limit int
	// After is the last row of the previous page, or zero.
	After Cursor
	// CSV asks for the whole list, where "format" is among its filters.
	CSV bool
}

// ParseListQuery reads limit, cursor and the filters.
func ParseListQuery(r *http.Request, filters ...string) (q ListQuery, err error) {
	if q.Values, err = ParseQuery(r, append(filters, "limit", "cursor")...); err != nil {
		return q, err
	}
	if q.Limit, err = strconv.Atoi(cmp.Or(q.Get("limit"), "100")); err != nil || q.Limit < 1 || q.Limit > maxPage {
		return q, Invalid("limit", "must be 1 to %d", maxPage)
	}
	format := cmp.Or(q.Get("format"), "json")
	if q.CSV = format == "csv"; !q.CSV && format != "json" {
		return q, Invalid("format", "must be json or csv")
	}
	cursor, err := base64.RawURLEncoding.DecodeString(q.Get("cursor"))
	if err != nil {
		return q, errBadCursor
	}
	number, text, _ := strings.Cut(string(cursor), ".")
	q.After.Text = text
	if q.After.Number, err = strconv.ParseInt(cmp.Or(number, "0"), 10, 64); err != nil {
		return q, errBadCursor
	}
	return q, nil
}

// CutPage takes rows that were read with one to spare, which shows whether a page follows.
func CutPage[T any](rows []T, limit int, key func(T) Cursor) (page []T, nextCursor string) {
	if len(rows) <= limit {
		return rows, ""
	}
	last := key(rows[limit-1])
	return rows[:limit], base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d.%s", last.Number, last.Text))
}
