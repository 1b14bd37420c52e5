//go:build long

package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// These tests build the releases from git's history.

var (
	releases = map[string]string{"format1": "65ef51f", "format2": "c676de1"}
	rerecord = flag.Bool("record", false, "write testdata/format*.json anew")
)

// runRelease is a deployment that runs a format's release, until its Programs is cleared.
func runRelease(t *testing.T, format string) *rig.Deployment {
	d := rig.Unmigrated(t)
	d.Programs = must(filepath.Abs("../../bin/release-" + releases[format]))(t) // kept for the next test
	const script = `[ -e "$3/seckill" ] || {
		git -C ../.. archive "$1" | tar -x -C "$2" && cd "$2" && go build -o "$3/" ./services/...; }`
	build := exec.Command("sh", "-c", script, "sh", releases[format], t.TempDir(), d.Programs)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantExit(t, d, 0, fmt.Sprint("version ", formats[format]), nil, "migrate")
	return d
}

func TestOldInstanceLeftRunningStoresNothingWrong(t *testing.T) {
	for format := range releases {
		t.Run(format, func(t *testing.T) {
			d := runRelease(t, format)
			old := d.Start()
			old.CreateSale("s", 1_000_000, noLimits, `"payment_window":"8s","payment_grace":"1s"`)
			var (
				told  sync.Map // by buyer, the last of the answers that were no 503
				next  atomic.Int64
				stop  atomic.Bool
				crowd sync.WaitGroup
			)
			for range 8 {
				crowd.Go(func() {
					for !stop.Load() {
						shop(t, old, int(next.Add(1)), &told)
					}
				})
			}
			eventually(t, 20*time.Second, func() error { return atLeast(next.Load(), 200) })
			d.Programs = ""
			wantExit(t, d, 0, "up to date", nil, "migrate")
			in, sent := d.Start(), next.Load()
			eventually(t, 20*time.Second, func() error { return atLeast(next.Load(), sent+200) })
			stop.Store(true)
			crowd.Wait()

			old.Pay("stray", rig.Order{ID: "none", Currency: "USD"}).Want(t, "503 unavailable")
			old.Admin("PATCH", "/sales/s", `{"paused":true}`).Want(t, "503 unavailable")
			old.Admin("POST", "/sales", `{"id":"t","currency":"USD","items":[{"sku":"x","price":1,"stock":1}]}`).
				Want(t, "503 unavailable")
			in.Buy("s", "later", "", "").Want(t, "201") // its timer may go to the old instance
			eventually(t, 20*time.Second, func() error { return atLeast(0, int64(in.Item("s").Held)) })

			stored := map[string]string{}
			for _, order := range in.Orders("s") {
				stored[order.Buyer] = order.Status
			}
			for buyer, status := range told.Range {
				equal(t, buyer.(string), stored[buyer.(string)], status.(string))
			}
			equal(t, "refunds", len(in.Refunds("")), 0)
			in.AwaitShipments(d.StartDispatch(), "s")
			awaitDeadLetters(t, in, 0)
			in.Audit("s")
		})
	}
}

func atLeast(got, want int64) error {
	if got < want {
		return fmt.Errorf("%d is under %d", got, want)
	}
	return nil
}

// shop buys, pays every other order, and notes how the order must end.
func shop(t *testing.T, in *rig.Instance, n int, told *sync.Map) {
	answer := in.Buy("s", buyer(n), "k", "")
	if answer.Status == 201 {
		told.Store(buyer(n), "expired")
		if n%2 == 0 {
			if answer = in.Pay(buyer(n), answer.Order(t)); answer.Status == 200 {
				told.Store(buyer(n), "paid")
			}
		}
	}
	if answer.Status != 200 && answer.Status != 201 && answer.Status != 503 {
		t.Errorf("the old instance answered %s", answer.Body)
	}
}

// TestReleasesAnswerAsRecorded keeps the recordings honest, and with -record makes them.
func TestReleasesAnswerAsRecorded(t *testing.T) {
	for format := range releases {
		t.Run(format, func(t *testing.T) {
			if *rerecord {
				text := must(json.MarshalIndent(record(t, runRelease(t, format)), "", " "))(t)
				// Dated in the past, a recording reads the same whatever the clock says.
				past := strings.ReplaceAll(string(text), time.Now().UTC().Format(time.DateOnly), "2020-03-01")
				check(t, os.WriteFile("testdata/"+format+".json", []byte(past+"\n"), 0o600))
			}
			d, old := restore(t, format)
			d.Programs = runRelease(t, format).Programs
			in := d.Start()
			for path, want := range old.Answers {
				sameJSON(t, path, in.Admin("GET", path, "").Want(t, "200").Body, want)
			}
		})
	}
}

// record has a release store one of everything.
func record(t *testing.T, d *rig.Deployment) recording {
	heard, dispatch := d.Subscribe(), d.StartDispatch()
	link := servertest.Relayed(t, &d.AMQPURL)
	in := d.Start()
	in.Admin("POST", "/sales", `{"id":"drop","name":"秒杀 \",\"held\":1","currency":"JPY","per_buyer_limit":3,
		"ends_at":"2999-01-01T00:00:00Z","payment_window":"1s","payment_grace":"0s",
		"limits":[{"level":"buyer","algorithm":"token_bucket","limit":50,"window":"1m30s","burst":60,"shadow":true}],
		"items":[{"sku":"x","price":100,"stock":9},{"sku":"é'\"🎉","price":7,"stock":3},
			{"sku":"free","price":0,"stock":1}]}`).
		Want(t, "201")
	buy := func(buyer, body string) rig.Order { return in.Buy("drop", buyer, "k", body).Want(t, "201").Order(t) }
	const x = `{"sku":"x"}`
	expired := buy("expired", x)
	awaitExpiry(t, in, expired, expired.ExpiresAt)
	in.Admin("PATCH", "/sales/drop", `{"payment_window":"1h","payment_grace":"8760h"}`).Want(t, "200")
	shipped := buy("shipped", `{"sku":"x","quantity":2,"metadata":{"to":"17 \"桥\" St"}}`)
	in.Pay("first", shipped).Want(t, "200")
	in.AwaitShipments(dispatch, "drop")
	buy("pending", x)
	in.CreateSale("quick", 1, `"payment_window":"2s","payment_grace":"2s"`, `"drill":true`, noLimits)
	in.Buy("quick", "ann", "", "").Want(t, "201")
	awaitRows(t, time.Second, d, "SELECT COUNT(*) FROM outbox_timers WHERE publish_at IS NOT NULL", 0)
	sent := len(awaitEvents(t, d, heard, 2))

	link.Cut()
	in.Pay("second", buy("paid", `{"sku":"é'\"🎉"}`)).Want(t, "200")
	buy("free", `{"sku":"free"}`)
	in.Cancel(buy("by-buyer", x)).Want(t, "200")
	in.Admin("POST", "/orders/"+buy("by-staff", x).ID+"/cancel", "").Want(t, "200")
	in.Pay("late", expired).Want(t, "200")
	in.Pay("twice", shipped).Want(t, "200")
	in.Pay("stray", rig.Order{ID: "nobody's", Amount: 1, Currency: "EUR"}).Want(t, "200")
	in.Admin("POST", "/refunds/late/done", "").Want(t, "200")
	in.Admin("POST", "/sales/drop/restock", `{"sku":"x","quantity":2}`, "Idempotency-Key", "more").Want(t, "200")
	in.Admin("POST", "/sales/drop/extend", `{"by":"10m"}`, "Idempotency-Key", "longer").Want(t, "200")

	old := recording{Rows: dump(t, d), Answers: map[string]string{}}
	for _, path := range []string{"/sales/drop", "/sales/drop/orders", "/refunds", "/changes"} {
		old.Answers[path] = in.Admin("GET", path, "").Want(t, "200").Body
	}
	link.Mend()
	old.Unsent, old.Events = map[string]string{}, map[string]string{}
	for i, event := range awaitEvents(t, d, heard, sent+7) {
		if strings.HasPrefix(event.Subject, "drop.") {
			old.Events[event.ID] = event.Body
		}
		if i >= sent && !event.Drill {
			old.Unsent[event.ID] = event.Body
		}
	}
	return old
}

// dump is a statement for each row.
func dump(t *testing.T, d *rig.Deployment) (statements []string) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `''`)
	for table := range strings.FieldsSeq(
		"sales orders payments adjustments outbox_timers outbox_events heartbeat changes shipments") {
		rows := must(d.DB.QueryContext(t.Context(), "SELECT * FROM "+table))(t)
		columns := must(rows.Columns())(t)
		for rows.Next() {
			cells, literals := make([]any, len(columns)), make([]string, len(columns))
			for i := range cells {
				cells[i] = new(sql.NullString)
			}
			check(t, rows.Scan(cells...))
			for i, cell := range cells {
				switch cell := cell.(*sql.NullString); {
				case !cell.Valid:
					literals[i] = "NULL"
				case strings.HasSuffix(columns[i], "nonce"):
					literals[i] = fmt.Sprintf("X'%x'", cell.String)
				default:
					literals[i] = "'" + quote.Replace(cell.String) + "'"
				}
			}
			statements = append(statements, "INSERT INTO "+table+" VALUES ("+strings.Join(literals, ", ")+")")
		}
		check(t, rows.Err())
	}
	return statements
}
