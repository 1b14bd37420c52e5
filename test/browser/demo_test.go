//go:build long

package browser

import (
	"os"
	"testing"

	"github.com/seckill-go/seckill/test/rig"
)

func TestNewcomerBuysAndSendsACrowd(t *testing.T) {
	demo := rig.Unmigrated(t).Spawn(nil, "demo")
	t.Cleanup(func() { // so that it deletes its servers' data
		check(t, demo.Signal(os.Interrupt))
		_, _ = demo.Wait(chromium)
	})
	shop := newTab(t, phone).open(printed(t, demo.Output, `(http://\S+)\n`))
	shop.press("Buy now", "Pay $199.00")
	shop.sees("It's yours")

	console := newTab(t, desktop).open(printed(t, demo.Output, `Console +(\S+)`))
	console.press("Send a crowd")
	console.sees("Arrived 3,021", "203.0.113.66", "script-")
	console.await(`["refused_in_memory", "limited_ip", "limited_buyer", ` +
		`"limited_sale"].every((id) => document.getElementById(id).innerText !== "0")`)
}
