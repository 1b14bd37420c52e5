// Package bench times the service through HTTP. Its figures are ratios within
// one run, so that they carry from one machine to another.
package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const (
	connections       = 512
	yardstickVariable = "YARDSTICK_LISTEN"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(yardstickVariable); address != "" {
		panic(http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}
	rig.Main(m)
}

// startYardstick runs an empty net/http handler in a process of its own, as the service is.
func startYardstick(b *testing.B) (url string) {
	port, err := servers.FreePort()
	servertest.Check(b, err)
	address := "127.0.0.1:" + port
	process, err := servers.Spawn(filepath.Join(b.TempDir(), "output"), []string{yardstickVariable + "=" + address}, os.Args[0])
	servertest.Check(b, err)
	b.Cleanup(process.Kill)
	servertest.Check(b, process.Await(b.Context(), func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	}))
	return "http://" + address
}

// The default rules, but for a sale limit that no machine reaches.
const limits = `"limits":[{"level":"ip","algorithm":"fixed_window","limit":1000,"window":"1s"},
	{"level":"buyer","algorithm":"token_bucket","limit":5,"window":"1s","burst":10},
	{"level":"sale","algorithm":"sliding_counter","limit":10000000,"window":"1s"}]`

// checkAllOn fails a run in which an order is missing or Redis was passed by.
func checkAllOn(b *testing.B, in *rig.Instance, sale string, orders int) {
	if held := in.Item(sale).Held; held != orders {
		b.Fatalf("MySQL holds %d units for %d orders", held, orders)
	}
	if gated := rig.Metric(`seckill_gate_verdicts_total{verdict="go"}`, in); gated < 0.99*float64(orders) {
		b.Fatalf("only %.0f of %d orders passed the gate", gated, orders)
	}
}

// BenchmarkMillionOrders sells one item to a million buyers, in rounds that take
// turns with the yardstick, so that a machine's changing speed touches both.
func BenchmarkMillionOrders(b *testing.B) {
	const rounds, perRound = 10, 100_000
	yardstick, in := startYardstick(b), rig.New(b).Start()
	in.CreateSale("hot", rounds*perRound, limits, `"payment_window":"1h"`)

	var emptySeconds, orderSeconds float64
	for round := range rounds {
		requests := purchases("hot", round*perRound, perRound)
		empty := requests.send(b, yardstick, connections, http.StatusOK)
		orders := requests.send(b, in.URL, connections, http.StatusCreated)
		emptySeconds, orderSeconds = emptySeconds+perRound/empty.perSecond, orderSeconds+perRound/orders.perSecond
		fmt.Printf("round %d: yardstick %.0f/s, orders %.0f/s (%.1f%%), median %v, p99 %v\n", round+1,
			empty.perSecond, orders.perSecond, 100*orders.perSecond/empty.perSecond, orders.median.Round(time.Microsecond), orders.p99.Round(time.Microsecond))
	}
	checkAllOn(b, in, "hot", rounds*perRound)

	// Refusing is what makes an instance learn who the million buyers are.
	const losers = 200_000
	requests := purchases("hot", rounds*perRound, losers)
	empty, refusals := requests.send(b, yardstick, connections, http.StatusOK), requests.send(b, in.URL, connections, http.StatusConflict)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rounds*perRound/emptySeconds, "yardstick/s")
	b.ReportMetric(rounds*perRound/orderSeconds, "orders/s")
	b.ReportMetric(100*emptySeconds/orderSeconds, "orders-%")
	b.ReportMetric(100*refusals.perSecond/empty.perSecond, "sold-out-%")
	b.ReportMetric(rig.Metric("process_resident_memory_bytes", in)/1e6, "resident-MB")
}

// BenchmarkLoneBuyer sends one purchase at a time, in turns with one-row commits to the same MySQL.
func BenchmarkLoneBuyer(b *testing.B) {
	const rounds, perRound = 10, 300
	d := rig.New(b)
	in := d.Start()
	in.CreateSale("lone", rounds*perRound, limits, `"payment_window":"1h"`)
	d.Exec("CREATE TABLE one_row (id INT PRIMARY KEY) ENGINE = InnoDB")

	var purchaseMedians, commitMedians []time.Duration
	for round := range rounds {
		commits := make([]time.Duration, perRound)
		for i := range commits {
			statement, began := fmt.Sprintf("INSERT INTO one_row VALUES (%d)", round*perRound+i), time.Now()
			d.Exec(statement) // with no arguments, so that it is one round trip
			commits[i] = time.Since(began)
		}
		commitMedians = append(commitMedians, summarise(commits, 0).median)
		purchaseMedians = append(purchaseMedians, purchases("lone", round*perRound, perRound).send(b, in.URL, 1, http.StatusCreated).median)
	}
	checkAllOn(b, in, "lone", rounds*perRound)

	purchase, commit := summarise(purchaseMedians, 0).median, summarise(commitMedians, 0).median
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(purchase.Microseconds()), "purchase-µs")
	b.ReportMetric(float64(commit.Microseconds()), "commit-µs")
	b.ReportMetric(float64(purchase)/float64(commit), "x-commit")
}
