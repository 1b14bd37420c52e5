package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func adminOf(in *rig.Instance) []string { return []string{"SECKILL_ADMIN_URL=" + in.AdminURL} }

// terminal runs commands against one instance.
type terminal struct {
	t  *testing.T
	d  *rig.Deployment
	in *rig.Instance
}

func newTerminal(t *testing.T) terminal {
	d := rig.New(t)
	return terminal{t, d, d.Start()}
}

// run wants an exit code, and output that matches pattern.
func (term terminal) run(code int, pattern string, args ...string) string {
	term.t.Helper()
	output, got := term.d.Run(adminOf(term.in), args...)
	if got != code || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		term.t.Errorf("%v: want exit %d and %s, got %d:\n%s", args, code, pattern, got, output)
	}
	return output
}

func (term terminal) file(content string) string {
	path := filepath.Join(term.t.TempDir(), "sale.yaml")
	check(term.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestOperatorRunsSaleDayFromATerminal(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	const example = "../../examples/sale.yaml"
	whole := string(must(os.ReadFile(example))(t))
	term.run(0, `Nothing was created.*eu43 +199.00 USD +300`, "sale", "create", example, "--dry-run")
	term.run(0, `There are no sales`, "sale", "list")
	term.run(1, `sale.yaml, line 13: items\[1\].price must be a whole number.*minor units`,
		"sale", "create", term.file(strings.Replace(whole, "price: 19900\n", "price: 199.00\n", 1)))
	term.run(0, `Created.*state +open`, "sale", "create", example)
	term.run(1, `sale update.*sale_exists`, "sale", "create", example, "--dry-run")

	renamed := term.file(strings.Replace(whole, "Autumn drop", `"Fall \e[2J"`, 1))
	term.run(0, `Nothing was changed.*name +Autumn drop -> Fall \\x1b\[2J`, "sale", "update", renamed, "--dry-run")
	term.run(0, `Changed.*Autumn drop -> Fall`, "sale", "update", renamed)
	term.run(1, `line 14: items\[1\].stock is 300.*restock`, "sale",
		"update", term.file(strings.Replace(whole, "300", "400", 1)))
	term.run(1, `line 2: per_buyer_limit must be 1 to 100`, "sale",
		"update", "autumn", term.file("name: x\nper_buyer_limit: 0"))
	term.run(0, `now paused`, "sale", "pause", "autumn")
	term.run(0, `"state":"open"`, "sale", "resume", "autumn", "--json")
	term.run(1, `sku is required`, "sale", "restock", "autumn", "5")
	for range 2 {
		term.run(0, `eu43 +199.00 USD +295 +295`, "sale", "restock",
			"autumn", "5", "--remove", "--sku=eu43", "--key=once")
	}
	term.run(0, `10m longer`, "sale", "extend", "autumn", "10m")

	order := term.in.Buy("autumn", "ann\nbob", "", `{"sku":"eu42","quantity":2}`).Order(t)
	term.run(0, `pending +\S+ +398.00 USD +2 +eu42 +ann\\nbob\n$`, "order", "list", "autumn", "--buyer", "ann\nbob")
	term.run(0, `status +cancelled`, "order", "cancel", order.ID)
	term.run(0, `"amount":39800`, "order", "show", order.ID, "--json")
	term.in.Pay("late", order).Want(t, "200")
	term.run(0, `late +398.00 USD +order_cancelled`, "refunds", "list")
	term.run(0, `Marked as refunded`, "refunds", "done", "late", "late")
	term.run(0, `^\{"refunds":\[\]\}`, "refunds", "list", "--json")
	term.run(0, `agree`, "audit", "autumn")
	term.run(0, `^AT +ACTION[^\n]+\n\S+ +refund.done[^\n]+\n\S+ +order.cancel[^\n]+\n\S+ +sale.extend `+
		`+autumn +\{"by":"10m"\}\n\S+ +sale.restock +autumn +\{"sku":"eu43","quantity":-5\}\n`+
		`\S+ +sale.update +autumn +\{"paused":false\}\n[^\n]+\n\S+ +sale.update[^\n]+\n\S+ +sale.create[^\n]+\n$`,
		"changes", "list", "--sale=autumn")
	term.d.Exec("DELETE FROM orders")
	term.run(1, `sequence.*found 1 problem`, "audit", "autumn")

	term.run(1, `seckill sale list`, "sale", "show", "winter")
	term.run(1, `refused SECKILL_ADMIN_TOKEN`, "sale", "list", "--admin-token=wrong")
	term.run(1, `is not the admin API`, "sale", "list", "--admin-url="+term.in.URL)
	term.run(0, `^restock\nresume\n$|^resume\nrestock\n$`, "complete", "--", "sale", "res")
	term.run(0, `^autumn\n$`, "complete", "--", "sale", "show", "--json", "")
	term.in.Kill()
	term.run(1, `no answer.*seckill serve.*--key=mine`, "sale", "extend", "autumn", "1m", "--key=mine")
}

func TestExportsOpenInASpreadsheetAsWritten(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.in.Admin("POST", "/sales",
		`{"id":"s","currency":"KWD","limits":[],"items":[{"sku":"007","price":1500,"stock":2000}]}`).Want(t, "201")
	buyers := [][2]string{{"=1+1", "'=1+1"}, {
		"@a", "'@a",
	}, {"-2", "'-2"}, {"123456789012345678", "'123456789012345678"}, {"1-2", "'1-2"}, {"1e5", "'1e5"},
		{"'x", "''x"}, {"42", "42"}, {"张三, \"Z\"", "张三, \"Z\""}}
	for _, who := range buyers {
		term.in.Buy("s", who[0], "", "").Want(t, "201")
	}
	stream(1000, 50, both(term.in, term.in), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("s", buyer(i), "", "")
	})
	rows := func(text string) [][]string {
		text, marked := strings.CutPrefix(text, "\uFEFF")
		equal(t, "byte order mark and line ends", marked && strings.HasSuffix(text, "\r\n"), true)
		return must(csv.NewReader(strings.NewReader(text)).ReadAll())(t)
	}

	path := filepath.Join(t.TempDir(), "orders.csv")
	term.run(1, "sale_not_found", "sale", "export", "none", "-o", path)
	equal(t, "files after a failure", len(must(os.ReadDir(filepath.Dir(path)))(t)), 0)
	term.run(0, "^$", "sale", "export", "s", "-o", path)
	orders := rows(string(must(os.ReadFile(path))(t)))
	equal(t, "rows", len(orders), 1+len(buyers)+1000)
	equal(t, "columns", orders[0][2:8], []string{"sku", "quantity", "buyer", "amount", "amount_decimal", "currency"})
	for i, who := range buyers {
		equal(t, "row", orders[i+1][2:8], []string{"'007", "1", who[1], "1500", "1.500", "KWD"})
	}
	equal(t, "paid rows", len(rows(term.run(0, "", "sale", "export", "s", "--status=paid"))), 1)
	equal(t, "orders in JSON", len(rig.Decode[rig.Page](t,
		rig.Answer{Body: term.run(0, "", "sale", "export", "s", "--json")}).Orders), len(orders)-1)

	term.in.Pay("+p", rig.Order{ID: "=o", Amount: 500, Currency: "JPY"}).Want(t, "200")
	equal(t, "refund", rows(term.run(0, "", "refunds", "list", "--csv"))[1][:6],
		[]string{"'+p", "'=o", "500", "500", "JPY", "unknown_order"})
}

func TestCheckSaysWhatWouldBreakAPromise(t *testing.T) {
	t.Parallel()
	mysql, redis := servertest.Own(t, servers.StartMySQL), servertest.Own(t, servers.StartRedis)
	d := rig.Unmigrated(t)
	d.DSN, d.RedisURL, d.DB = mysql.URL, redis.URL, must(sql.Open("mysql", mysql.URL))(t)
	defer d.DB.Close()
	term := terminal{t, d, &rig.Instance{}}
	term.run(1, `fail +MySQL schema.*seckill migrate`, "check")
	term.run(0, "", "migrate")
	term.run(0, `ok +MySQL durability.*ok +Redis eviction.*ok +RabbitMQ `+
		`publishing.*warn +SECKILL_ADMIN_TOKEN +It is weak`, "check")

	var version string
	check(t, d.DB.QueryRow("SELECT VERSION()").Scan(&version))
	if strings.Contains(version, "MariaDB") {
		d.Exec("SET GLOBAL rpl_semi_sync_master_enabled = ON")
	} else {
		d.Exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
		d.Exec("SET GLOBAL rpl_semi_sync_source_enabled = ON")
	}
	d.Exec("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
	check(t, servertest.Redis(t, redis.URL).ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	servertest.Relayed(t, &d.AMQPURL).Cut()
	d.DSN += "?timestamp=1000000000" // stops the session's clock
	term.run(1, `fail +MySQL durability.*P2.*fail +MySQL replication[^\n]+asynchronous.*warn `+
		`+MySQL clock.*warn +Redis eviction.*fail +RabbitMQ.*fail +SECKILL_JWT_SECRET`,
		"check", "--jwt-secret=short")
}

func TestShopExampleJoinsASale(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a, port := d.Start(), must(servers.FreePort())(t)
	a.CreateSale("s", 1)
	shop := d.SpawnProgram("shop", []string{"PORT=" + port, "PROVIDER_SECRET=theirs", "SECKILL_URL=" + a.URL})
	url := "http://127.0.0.1:" + port
	token := await(t, 10*time.Second, "200", func() rig.Answer {
		return a.Send("POST", url+"/token?customer=ann", "")
	}).Body
	order := a.Send("POST", a.URL+"/v1/sales/s/orders", "", "Authorization", "Bearer "+token).Want(t, "201").Order(t)
	charge := fmt.Sprintf(`{"id":"ch_1","status":"captured","reference":%q,"amount":100,"currency":"usd"}`, order.ID)
	mac := hmac.New(sha256.New, []byte("theirs"))
	mac.Write([]byte(charge))
	a.Send("POST", url+"/provider", charge, "Provider-Signature", "forged").Want(t, "401")
	equal(t, "answer",
		a.Send("POST", url+"/provider", charge, "Provider-Signature", fmt.Sprintf("%x", mac.Sum(nil))).Body, "paid \n")
	eventually(t, 15*time.Second, func() error {
		if strings.Contains(shop.Output(), "order.paid for order \""+order.ID) {
			return nil
		}
		time.Sleep(300 * time.Millisecond)
		a.Admin("POST", "/sales/s/events/replay", "").Want(t, "200") // in case the shop's queue was not there yet
		return fmt.Errorf("the shop printed %q", shop.Output())
	})
}
