package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func signIn(t *testing.T, in *rig.Instance) *tab {
	page := newTab(t, desktop).open(in.AdminURL)
	page.fill("#token", "wrong")
	page.press("Sign in")
	page.sees("That is not the admin token")
	page.fill("#token", rig.AdminToken+" ")
	page.press("Sign in")
	page.sees("MySQL up Redis up RabbitMQ up")
	return page
}

func wantSale(t *testing.T, in *rig.Instance, parts ...string) {
	t.Helper()
	body := in.Admin("GET", "/sales/autumn", "").Body
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("the sale lacks %s: %s", part, body)
		}
	}
}

// export presses the button, and returns the file that the browser saved.
func (p *tab) export(name string) (content []byte) {
	p.t.Helper()
	dir := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
		BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	})
	check(p.t, err)
	p.press("Export CSV")
	servertest.Eventually(p.t, pageTimeout, func() error {
		if content, err = os.ReadFile(filepath.Join(dir, name)); len(content) == 0 {
			return fmt.Errorf("nothing is saved: %w", err)
		}
		return nil
	})
	return content
}

func TestOperatorRunsASaleFromTheConsole(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	in := d.Start()
	page := signIn(t, in)
	page.sees("There are no sales yet")

	page.press("New sale")
	page.fill(named("id"), "Autumn", named("currency"), "usd",
		named("name"), "Autumn drop", named("ends_at"), "2999-01-01T05:30",
		named("items[0].sku"), "x", named("items[0].price"), "1,299", named("items[0].stock"), "2")
	page.press("Create sale")
	page.sees("Write a price in usd as 1299.00")
	page.fill(named("items[0].price"), "19.9")
	page.press("Create sale")
	page.sees("id must be 1 to 64")
	page.await(`document.activeElement.name === "id"`)
	page.fill(named("id"), "autumn")
	page.press("Create sale")
	page.sees("Autumn drop Open", "Available 2")
	page.await(`!document.body.innerText.includes("Send a crowd")`)
	wantSale(t, in, `"price":1990`, `"ends_at":"2999-01-01T00:00:00Z"`, `"limit":100000`)

	ann, bob := in.Buy("autumn", "ann", "", "").Order(t), in.Buy("autumn", "bob", "", "").Order(t)
	in.Buy("autumn", "cy", "", "").Want(t, "409 sold_out")
	in.Pay("pay/1", ann).Want(t, "200")
	page.sees("Available 0 Held, unpaid 1 Sold 1 Takings $19.90",
		"Arrived 3", "Refused in memory 1", "Committed 2", "cy 1")

	page.press("Pause")
	page.sees("Autumn drop Paused")
	in.Buy("autumn", "cy", "", "").Want(t, "409 paused")
	page.press("Resume", "Restock")
	page.fill(named("quantity"), "-1")
	page.press("Restock")
	page.await(`document.querySelector("dialog [role=alert]").innerText`)
	page.fill(named("quantity"), "5")
	page.press("Restock")
	page.sees("Autumn drop Open", "Available 5")
	page.press("Extend")
	page.fill(named("by"), "1h 30m")
	page.press("Extend deadlines")
	page.sees("Pending orders have more time")
	if moved := in.Orders("autumn")[1].ExpiresAt.Sub(bob.ExpiresAt); moved != 90*time.Minute {
		t.Errorf("the deadline moved by %v", moved)
	}

	page.press("Edit")
	page.fill(named("per_buyer_limit"), "4", named("ends_at"), "", named("limits[0].limit"), "77")
	in.Admin("PATCH", "/sales/autumn", `{"name":"Renamed meanwhile"}`).Want(t, "200")
	page.press("Save changes")
	page.sees("The sale is saved", "Renamed meanwhile")
	wantSale(t, in, `"per_buyer_limit":4`, `"limit":77`, `Z","paused"`, `"name":"Renamed meanwhile"`)
	page.press("Changes")
	page.sees("per_buyer_limit: 4", "ends_at: null", "quantity: 5")

	page.press("Orders")
	page.fill(named("buyer"), "bob")
	page.press("Search")
	page.await(`document.querySelectorAll("tbody tr").length === 1`)
	csv := string(page.export("autumn-orders.csv"))
	if !strings.Contains(csv, bob.ID) || strings.Contains(csv, ann.ID) {
		t.Errorf("the export is %s", csv)
	}
	page.press("Find an order")
	page.fill(named("id"), " "+bob.ID+" ")
	page.do(chromedp.Click(chromedp.CSS("main button")))
	page.press("Cancel order", "Cancel the order")
	page.sees("Cancelled")

	in.Pay("pay/2", bob).Want(t, "200")
	page.press("Refunds due")
	page.sees("pay/2 " + bob.ID + " order cancelled")
	page.press("Mark refunded", "It is refunded")
	page.sees("No refunds are due")

	page.press("Sales", "Renamed meanwhile", "Audit", "Run the audit")
	page.sees("The audit found no problems")
	page.press("Replay events")
	page.sees("Events sent again: 3")
	d.Exec("DELETE FROM payments")
	page.press("Run the audit")
	page.sees("Problem Detail Order", ann.ID)

	page.press("Sign out")
	page.sees("Admin token")
	page.await(`sessionStorage.length === 0 && !document.body.textContent.includes("Renamed")`)
}

func TestOperatorSeesAnOutageAndWorksThroughDeadLetters(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	redis := servertest.Relayed(t, &d.RedisURL)
	in := d.Start()
	d.StartDispatch()
	in.CreateSale("s", 1)
	page := signIn(t, in)

	page.press("A sale")
	redis.Cut()
	in.Buy("s", "ann", "", "").Want(t, "201")
	page.sees("MySQL up Redis down RabbitMQ up", "The live view is kept in Redis", "Held, unpaid 1")
	redis.Mend()
	page.sees("Redis up", "Committed 1")

	check(t,
		d.Broker().Publish(d.Namespace+".events", "order.paid", false, false, amqp.Publishing{Body: []byte(markup)}))
	parked := func() {
		servertest.Eventually(t, pageTimeout, func() error {
			if body := in.Admin("GET", "/dead-letters", "").Body; !strings.Contains(body, `"total":1`) {
				return fmt.Errorf("the dead letters are %s", body)
			}
			return nil
		})
		page.do(chromedp.Reload())
		page.sees("not an event in JSON")
	}
	page.press("Dead letters")
	parked()
	page.do(chromedp.Click(chromedp.CSS("summary")))
	page.sees(markup)
	page.press("Replay all 1")
	page.sees("Messages sent again: 1")
	parked()
	page.press("Discard", "Discard it")
	page.sees("Nothing is parked")
}
