package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/seckill-go/seckill/test/rig"
)

func TestFunnelCountsEachStageOverAllInstances(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 2, `"limits":[`+limit("buyer", "sliding_log", 3, "")+`]`)
	a.Admin("GET", "/sales/none/live", "").Want(t, "404 sale_not_found")
	order := a.Buy("s", "ann", "k", "").Want(t, "201").Order(t)
	b.Buy("s", "ann", "k", "").Want(t, "200")
	a.Buy("s", "ann", "", "").Want(t, "409 limit_reached")
	for _, in := range []*rig.Instance{a, b, a} {
		in.Buy("s", "ann", "", "").Want(t, "429 rate_limited")
	}
	for _, level := range []string{"ip", "sale"} {
		b.Admin("PATCH", "/sales/s", `{"limits":[`+limit(level, "sliding_log", 1, "")+`]}`).Want(t, "200")
		b.Buy("s", "ann", "k", "").Want(t, "200")
		b.Buy("s", "ann", "k", "").Want(t, "429 rate_limited")
	}
	b.Admin("PATCH", "/sales/s", `{"paused":true,"limits":[]}`).Want(t, "200")
	b.Buy("s", "bob", "", "").Want(t, "409 paused")
	b.Buy("none", "bob", "", "").Want(t, "404 sale_not_found")
	b.Pay("p", order).Want(t, "200")
	stopGracefully(t, b) // it reports its last second

	want := counts{
		"arrived": 11, "refused_in_memory": 1, "limited_ip": 1, "limited_buyer": 3, "limited_sale": 1,
		"through_gate": 5, "refused_by_ledger": 1, "repeated": 3, "committed": 1, "failed": 0,
	}
	live := a.AwaitFunnel("s", want)
	equal(t, "the last minute", live.LastMinute, want)
	equal(t, "buyers", live.Buyers, []rig.Refused{{Who: "ann", Times: 6}, {Who: "bob", Times: 1}})
	equal(t, "refusals of ann's address", live.Addresses[0].Times, 6)
	equal(t, "the history's end", live.History[len(live.History)-1], rig.Item{Available: 1, Sold: 1})
}

func TestHistoryFollowsExpiryWithNobodyAsking(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 3, `"payment_window":"3s","payment_grace":"0s"`)
	a.Buy("s", "ann", "", "").Want(t, "201")
	for _, want := range []rig.Item{{Available: 2, Held: 1}, {Available: 3}} {
		eventually(t, 10*time.Second, func() error {
			if history := b.AwaitFunnel("s", counts{"committed": 1}).History; history[len(history)-1] != want {
				return fmt.Errorf("the history is %+v, and should end with %+v", history, want)
			}
			return nil
		})
	}
}
