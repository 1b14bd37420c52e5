// Package e2e tests the built program through HTTP and its command line.
// Tests that send a crowd do not run in parallel, so that their counts are their own.
package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Fields for CreateSale.
const (
	noLimits    = `"limits":[]`
	quickExpiry = `"payment_window":"1s","payment_grace":"0s"`
)

var (
	check      = servertest.Check
	eventually = servertest.Eventually
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	servertest.Equal(t, what, got, want)
}

// race makes n requests from one start, taking the instances in turn.
func race(n int, instances []*rig.Instance, request func(in *rig.Instance, i int) rig.Answer) []rig.Answer {
	answers := make([]rig.Answer, n)
	servertest.Race(n, func(i int) { answers[i] = request(instances[i%len(instances)], i) })
	return answers
}

func both(a, b *rig.Instance) []*rig.Instance { return []*rig.Instance{a, b} }

type counts = map[string]int

func tally(answers []rig.Answer) counts {
	all := counts{}
	for _, answer := range answers {
		all[answer.String()]++
	}
	return all
}

func buyer(i int) string { return fmt.Sprint("buyer-", i) }

// await repeats a request until it gets want.
func await(t *testing.T, within time.Duration, want string, request func() rig.Answer) (answer rig.Answer) {
	t.Helper()
	eventually(t, within, func() error {
		if answer = request(); answer.String() != want {
			return fmt.Errorf("got %s, want %s: %s", answer, want, answer.Body)
		}
		return nil
	})
	return answer
}

func awaitItem(t *testing.T, within time.Duration, in *rig.Instance, sale string, want rig.Item) {
	t.Helper()
	eventually(t, within, func() error {
		if item := in.Item(sale); item != want {
			return fmt.Errorf("the item is %+v, want %+v", item, want)
		}
		return nil
	})
}

func awaitMetric(t *testing.T, within time.Duration, series string, want float64, instances ...*rig.Instance) {
	t.Helper()
	eventually(t, within, func() error {
		if got := rig.Metric(series, instances...); got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

// awaitRows waits until a query of one number gives want.
func awaitRows(t *testing.T, within time.Duration, d *rig.Deployment, query string, want int) {
	t.Helper()
	eventually(t, within, func() error {
		var got int
		if err := d.DB.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
			return fmt.Errorf("%s gave %d, want %d: %w", query, got, want, err)
		}
		return nil
	})
}

// lockSales holds every sale's row, as a stalled instance would, until release is called.
func lockSales(t *testing.T, d *rig.Deployment) (release func()) {
	t.Helper()
	tx, err := d.DB.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = tx.ExecContext(t.Context(), "SELECT id FROM sales FOR UPDATE")
	check(t, err)
	return func() { check(t, tx.Commit()) }
}

func expiriesBy(path string) string {
	return `seckill_expiry_lateness_seconds_count{by="` + path + `"}`
}
func gateSaid(verdict string) string { return `seckill_gate_verdicts_total{verdict="` + verdict + `"}` }

func inFuture(d time.Duration) string { return time.Now().Add(d).Format(time.RFC3339Nano) }

// list is n copies of format, numbered, with commas between.
func list(n int, format string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(entries, ",")
}
