package e2e

import (
	"testing"

	"github.com/seckill-go/seckill/test/rig"
)

func TestSaleFromSchema8GoesOn(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	old := d.Start()
	old.CreateSale("s", 1000, noLimits)
	first := old.Buy("s", "ann", "k", "").Want(t, "201").Order(t)
	old.Kill()
	d.Exec("ALTER TABLE sales DROP COLUMN last_nonce")
	d.Exec("DELETE FROM order_migrations WHERE version_id > 8")

	wantExit(t, d, 0, "9", nil, "migrate")
	in := d.Start()
	in.Admin("PATCH", "/sales/s", `{"paused":true}`).Want(t, "200")
	in.Buy("s", "bob", "k", "").Want(t, "409 paused")
	equal(t, "repeat", in.Buy("s", "ann", "k", "").Want(t, "200").Order(t), first)
	in.Admin("PATCH", "/sales/s", `{"paused":false}`).Want(t, "200")
	sellUntilGuessing(t, in)
	in.Buy("s", "ann", "", "").Want(t, "409 limit_reached")
	in.Audit("s")
}
