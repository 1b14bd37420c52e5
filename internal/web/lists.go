package web

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// MaxPage is the most rows in a page.
const MaxPage = 1000

var errBadCursor = invalid("cursor", "must be a next_cursor from this list")

// ParseQuery refuses parameters other than those named: a mistyped filter would list everything.
func ParseQuery(r *http.Request, names ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, invalid("query", "is malformed: %v", err)
	}
	for name, values := range query {
		if !slices.Contains(names, name) {
			return nil, invalid(name, "is not a parameter of this request")
		} else if len(values) > 1 {
			return nil, invalid(name, "must be given once")
		}
	}
	return query, nil
}

// ListQuery is the query of a paged list.
type ListQuery struct {
	url.Values
	Limit int
	// After is the last key of the previous page, or "".
	After string
}

// ParseListQuery reads limit, cursor and the filters.
func ParseListQuery(r *http.Request, filters ...string) (q ListQuery, err error) {
	if q.Values, err = ParseQuery(r, append(filters, "limit", "cursor")...); err != nil {
		return q, err
	}
	if q.Limit, err = strconv.Atoi(cmp.Or(q.Get("limit"), "100")); err != nil || q.Limit < 1 || q.Limit > MaxPage {
		return q, invalid("limit", "must be 1 to %d", MaxPage)
	}
	after, err := base64.RawURLEncoding.DecodeString(q.Get("cursor"))
	if err != nil {
		return q, errBadCursor
	}
	q.After = string(after)
	return q, nil
}

// AfterNumber is After, for a list whose key is a number. It is 0 on the first page.
func (q ListQuery) AfterNumber() (int64, error) {
	number, err := strconv.ParseInt(cmp.Or(q.After, "0"), 10, 64)
	if err != nil {
		return 0, errBadCursor
	}
	return number, nil
}

// CutPage takes rows that were read with one to spare, which shows whether a page follows.
func CutPage[T any](rows []T, limit int, key func(T) string) (page []T, nextCursor string) {
	if len(rows) <= limit {
		return rows, ""
	}
	return rows[:limit], base64.RawURLEncoding.EncodeToString([]byte(key(rows[limit-1])))
}
