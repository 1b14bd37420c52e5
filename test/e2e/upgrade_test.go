package e2e

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/test/rig"
)

// formats are the released ways of storing data, by their last migration.
var formats = map[string]int64{"format1": 8, "format2": 9}

// recording is what a release left in MySQL, and what it said of that. releases_test.go makes them.
type recording struct {
	Rows    []string          `json:"rows"`
	Answers map[string]string `json:"answers"` // by admin path
	Unsent  map[string]string `json:"unsent"`  // the bodies of the events in its outbox, by id
	Events  map[string]string `json:"events"`  // those of the sale "drop"
}

// migrateTo runs the order service's migrations up to a version.
func migrateTo(t *testing.T, d *rig.Deployment, version int64) {
	files := os.DirFS("../../migrations/order")
	provider := must(goose.NewProvider(goose.DialectMySQL, d.DB, files, goose.WithTableName("order_migrations")))(t)
	must(provider.UpTo(t.Context(), version))(t)
}

// restore is a deployment as a release left it.
func restore(t *testing.T, format string) (d *rig.Deployment, old recording) {
	check(t, json.Unmarshal(must(os.ReadFile("testdata/"+format+".json"))(t), &old))
	d = rig.Unmigrated(t)
	migrateTo(t, d, formats[format])
	if output, code := d.RunProgram("seckill-dispatch", nil, "migrate"); code != 0 {
		t.Fatal(output)
	}
	for _, row := range old.Rows {
		d.Exec(row)
	}
	return d, old
}

// sameJSON compares two answers but for their time, and the order of their members.
func sameJSON(t *testing.T, what, got, want string) {
	t.Helper()
	var both [2]map[string]any
	for i, text := range []string{got, want} {
		check(t, json.Unmarshal([]byte(text), &both[i]))
		delete(both[i], "server_time")
	}
	equal(t, what, both[0], both[1])
}

func migrateAndCompare(t *testing.T, d *rig.Deployment, old recording) *rig.Instance {
	t.Helper()
	wantExit(t, d, 0, "up to date", nil, "migrate")
	in := d.Start()
	for path, want := range old.Answers {
		sameJSON(t, path, in.Admin("GET", path, "").Want(t, "200").Body, want)
	}
	in.Audit("drop")
	awaitRows(t, 0, d, `SELECT COUNT(*) FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_name LIKE 'format%'`, 0)
	return in
}

func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	for format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			d, old := restore(t, format)
			heard := d.Subscribe()
			broker := must(mq.New(d.AMQPURL, d.Namespace, slog.New(slog.DiscardHandler)))(t)
			defer broker.Close()
			check(t,
				broker.Publish(t.Context(), "expiry", mq.Message{Body: []byte(`{"sale":"quick","first_seqs":[1]}`)}))

			in := migrateAndCompare(t, d, old)
			awaitItem(t, 10*time.Second, in, "quick", rig.Item{Stock: 1, Available: 1})
			awaitDeadLetters(t, in, 0)
			bodies := distinct(t, awaitEvents(t, d, heard, len(old.Unsent)+1))
			for id, want := range old.Unsent {
				equal(t, "an unsent event", bodies[id], want)
			}
			before := len(heard())
			in.Admin("POST", "/sales/drop/events/replay", "").Want(t, "200")
			equal(t, "a replay", distinct(t, awaitEvents(t, d, heard, before+len(old.Events))[before:]), old.Events)
			awaitRows(t, 0, d, "SELECT COUNT(*) FROM orders WHERE ended_by = 'staff' AND buyer = 'by-staff'", 1)
			awaitRows(t, 0, d, "SELECT COUNT(*) FROM orders WHERE ended_by = 'staff'", 1)
			checkSaleGoesOn(t, d, in)
		})
	}
}

func checkSaleGoesOn(t *testing.T, d *rig.Deployment, in *rig.Instance) {
	item := in.Item("drop")
	in.Admin("POST", "/sales/drop/restock", `{"sku":"x","quantity":2}`, "Idempotency-Key", "more").Want(t, "200")
	equal(t, "the item after a repeated restock", in.Item("drop"), item)
	pending := in.Buy("drop", "pending", "k", `{"sku":"x"}`).Want(t, "200").Order(t)
	equal(t, "payment", payment(t, in.Pay("new", pending)), paid)
	in.Pay("twice", pending).Want(t, "409 payment_conflict")
	in.Buy("drop", "shipped", "", `{"sku":"x","quantity":2}`).Want(t, "409 limit_reached")
	in.Buy("drop", "newcomer", "k", `{"sku":"x"}`).Want(t, "201")
	in.Audit("drop")

	house := newWarehouse(t, func(*http.Request, rig.Shipment) int { return http.StatusOK })
	in.AwaitShipments(d.StartDispatch(house.settings...), "drop")
	equal(t, "the shipment that waited", house.await(t, "shipped", 1)[0].Metadata,
		map[string]string{"to": "17 \"桥\" St"})
}

// MySQL commits DDL by itself, so a kill can come between a migration and the record of it.
func TestMigrationThatWasNotRecordedRunsAgain(t *testing.T) {
	for _, version := range []int64{9, 10, 11, 13} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			d, old := restore(t, "format1")
			migrateTo(t, d, version)
			d.Exec("DELETE FROM order_migrations WHERE version_id = ?", version)
			migrateAndCompare(t, d, old)
		})
	}
}

func TestOldDumpLoadedOverTheNewTablesMigratesAgain(t *testing.T) {
	t.Parallel()
	d, old := restore(t, "format2")
	d.Exec(`CREATE TABLE sale_terms (sale_number BIGINT PRIMARY KEY, terms TEXT, items TEXT, created_at DATETIME(6))
		DEFAULT CHARSET = utf8mb4`)
	d.Exec("INSERT INTO sale_terms VALUES (1, '{}', '[]', NOW())") // the dump has no such table, and so leaves it
	migrateAndCompare(t, d, old)
}

func TestMigrationKilledWhileItCopiesFinishesWhenRunAgain(t *testing.T) {
	t.Parallel()
	d, old := restore(t, "format2")
	migrateTo(t, d, 11)
	d.Exec("CREATE TRIGGER slow BEFORE INSERT ON adjustments FOR EACH ROW DO SLEEP(1)")
	migration := d.Spawn(nil, "migrate")
	awaitRows(t, 20*time.Second, d, `SELECT COUNT(*) FROM information_schema.processlist
		WHERE db = DATABASE() AND state = 'User sleep'`, 1)
	migration.Kill()
	if output, _ := d.Run(nil, "serve"); !strings.Contains(output, "run `seckill migrate`") {
		t.Errorf("serve on half a schema said: %s", output)
	}
	migrateAndCompare(t, d, old)
}
