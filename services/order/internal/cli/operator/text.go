package operator

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/seckill-go/seckill/pkg/client"
)

// plain escapes what a terminal would obey, so that users' text cannot move the cursor or forge a row.
func plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\u200d' || r == '\u200c' { // the joiners are part of emoji and of some scripts
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// table is rows of cells. Put names last: wide characters would shift the columns after them.
type table [][]string

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = plain(fmt.Sprint(cell))
	}
	*t = append(*t, row)
}

func (t table) String() string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range t {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a Builder never fails
	return strings.TrimRight(out.String(), " \n")
}

// or is the table, or text if it has only its heading.
func (t table) or(text string) string {
	if len(t) <= 1 {
		return text
	}
	return t.String()
}

// cutShort is the line under a list that --limit ended.
func cutShort(more bool) string {
	if more {
		return "\nThere are more. --limit=0 lists them all."
	}
	return ""
}

func money(amount int64, currency string) string {
	return client.Decimal(amount, currency) + " " + currency
}

func when(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
