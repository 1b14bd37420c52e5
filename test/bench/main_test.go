// Package bench times the service through the interfaces that users call. Its
// figures are ratios within one run, so that they carry from one machine to another.
package bench

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const yardstickVariable = "YARDSTICK_LISTEN"

var (
	check = servertest.Check
	table = tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0) // it prints nothing until it is flushed
)

func TestMain(m *testing.M) {
	if address := os.Getenv(yardstickVariable); address != "" {
		panic(http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		return // there is nothing here to test, so nothing need be built
	}
	fmt.Fprintln(table, "\nWork\tMeasured\tGoal\t")
	defer table.Flush()
	rig.Main(m, "github.com/seckill-go/seckill/test/textbook")
}

// row adds to the table. An empty goal means that there is none.
func row(b *testing.B, work, goal string, met bool, format string, args ...any) {
	b.ReportMetric(0, "ns/op")
	verdict := ""
	if goal != "" && !met {
		verdict = "MISSED"
	}
	fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", work, fmt.Sprintf(format, args...), goal, verdict)
}

// share adds a row for a rate, whose goal is a percentage of another.
func share(b *testing.B, work string, rate, of float64, ofWhat string, goal float64) {
	goalText := ""
	if goal > 0 {
		goalText = fmt.Sprintf("%v%%", goal)
	}
	row(b, work, goalText, 100*rate/of >= goal, "%.0f/s, %.1f%% of %s (%.0f/s)", rate, 100*rate/of, ofWhat, of)
}

// startYardstick runs an empty net/http handler in a process of its own, as the service is.
func startYardstick(b *testing.B) load {
	address := freeAddress(b)
	process, err := servers.Spawn(filepath.Join(b.TempDir(), "output"),
		[]string{yardstickVariable + "=" + address}, os.Args[0])
	check(b, err)
	b.Cleanup(process.Kill)
	awaitListening(b, process, address)
	return to("http://"+address, http.StatusOK)
}

// againstYardstick adds the row of some requests, sent in turns to the yardstick and as l says.
func againstYardstick(
	b *testing.B, work string, goal float64, first, perRound int, request func(int) string, l load,
) measure {
	const rounds = 4
	m := inTurns(b, first, rounds, perRound, turn{request, startYardstick(b)}, turn{request, l})
	share(b, work, m[1].perSecond(), m[0].perSecond(), "the yardstick", goal)
	return m[1]
}

func freeAddress(b *testing.B) string {
	port, err := servers.FreePort()
	check(b, err)
	return "127.0.0.1:" + port
}

func awaitListening(b *testing.B, process *servers.Process, address string) {
	check(b, process.Await(b.Context(), func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	}))
}

// The default rules, but for a sale limit that no machine reaches, and time to pay.
var terms = func() string {
	var rules []string
	for _, route := range []string{"buy", "orders"} {
		rules = append(rules,
			fmt.Sprintf(`{"route":%[1]q,"level":"ip","algorithm":"fixed_window","limit":1000,"window":"1s"},
			{"route":%[1]q,"level":"buyer","algorithm":"token_bucket","limit":5,"window":"1s","burst":10},
			{"route":%[1]q,"level":"sale","algorithm":"sliding_counter","limit":10000000,"window":"1s"}`, route))
	}
	return `"limits":[` + strings.Join(rules, ",") + `],"payment_window":"1h"`
}()

// ample is more stock than any benchmark sells.
const ample = 100_000_000

// openSale is an instance with a sale "hot" of ample stock, and the load that buys from it.
func openSale(b *testing.B, d *rig.Deployment, settings ...string) (*rig.Instance, turn) {
	b.Helper()
	in := d.Start(settings...)
	in.CreateSale("hot", ample, terms)
	return in, turn{buying("hot"), to(in.URL, http.StatusCreated)}
}

// checkAllOn fails a run in which an order is missing or Redis was passed by.
func checkAllOn(b *testing.B, in *rig.Instance, sale string, orders int) {
	if held := in.Item(sale).Held; held != orders {
		b.Fatalf("MySQL holds %d units for %d orders", held, orders)
	}
	if gated := rig.Metric(`seckill_gate_verdicts_total{verdict="go"}`, in); gated < 0.99*float64(orders) {
		b.Fatalf("only %.0f of %d orders passed the gate", gated, orders)
	}
}

func memoryRow(b *testing.B, work string, in *rig.Instance) {
	resident := rig.Metric("process_resident_memory_bytes", in) / 1e6
	row(b, work, "300 MB", resident < 300, "%.0f MB resident", resident)
}
