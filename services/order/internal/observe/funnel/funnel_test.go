package funnel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func saleAt(version, available int64) *sale.Sale {
	return &sale.Sale{
		ID: "s", Number: 1, Version: version, Items: []sale.Item{{Stock: available}, {Stock: 1e14, Sold: 1e14}},
	}
}

func flushAndRead(t *testing.T, f *Funnel) Live {
	t.Helper()
	servertest.Check(t, f.Flush(t.Context()))
	live, err := f.Read(t.Context(), saleAt(0, 0))
	servertest.Check(t, err)
	return live
}

// deaf runs scripts, and loses their answers.
type deaf struct{ redis.UniversalClient }

func (d deaf) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	return redis.NewCmdResult(nil,
		errors.Join(d.UniversalClient.EvalSha(ctx, sha, keys, args...).Err(), context.DeadlineExceeded))
}

func TestReportCountsOnceThoughItsAnswerIsLost(t *testing.T) {
	client := servertest.Redis(t, servertest.RedisURL(t))
	f := New(client, servertest.Namespace())
	f.Saw(saleAt(1, 5))
	flushAndRead(t, f)
	f.client = deaf{client}
	for range 3 {
		f.Count(saleAt(1, 5), Purchase{Buyer: "ann", End: LimitedIP})
		if f.Flush(t.Context()) == nil {
			t.Fatal("the flush did not fail")
		}
	}
	f.client = client
	live := flushAndRead(t, f)
	if live.Funnel != (Counts{Arrived: 3, LimitedIP: 3}) || !slices.Equal(live.Buyers, []Refused{{"ann", 3}}) {
		t.Errorf("got %+v", live)
	}
}

func TestLateReportLeavesNewerStockOnARedisCluster(t *testing.T) {
	_, client := servertest.OwnCluster(t)
	ahead, behind := New(client, "ns"), New(client, "ns")
	ahead.Saw(saleAt(9, 0))
	flushAndRead(t, ahead)
	behind.Count(saleAt(8, 1), Purchase{ThroughGate: true, End: Committed})
	live := flushAndRead(t, behind)
	if live.History[len(live.History)-1].Stock != (Stock{Sold: 1e14}) ||
		live.Funnel != (Counts{Arrived: 1, ThroughGate: 1, Committed: 1}) {
		t.Errorf("got %+v", live)
	}
}

func TestMemoryIsBoundedAndTheLoudestIsFound(t *testing.T) {
	client := servertest.Redis(t, servertest.RedisURL(t))
	f, ctx, s := New(client, servertest.Namespace()), t.Context(), saleAt(1, 0)
	for second := range 2 * keptPoints { // a long sale, long ago
		servertest.Check(t, client.RPush(ctx, f.key("s.1", "points"), fmt.Sprint(second, " 1 0 0 0 7")).Err())
	}
	const rounds, perRound = 20, 5000
	var live Live
	for round := range rounds {
		for i := range perRound {
			who := fmt.Sprint(round, "-", i)
			if i%100 == 0 {
				who = "loud"
			}
			f.Count(s, Purchase{Buyer: who, Address: who, End: RefusedInMemory})
		}
		if held := len(f.tallies[1].buyers); held > frequentSize {
			t.Fatalf("%d buyers are in memory", held)
		}
		live = flushAndRead(t, f)
	}
	const all = rounds * perRound
	if top := live.Addresses[0]; top.Who != "loud" || top.Times > all/100 || top.Times < all/100-all/frequentSize {
		t.Errorf("refused most: %+v", live.Addresses)
	}
	if live.Funnel[Arrived] != all+7 || live.LastMinute[Arrived] != all {
		t.Errorf("in all %v, in the last minute %v", live.Funnel, live.LastMinute)
	}
	members := client.ZCard(ctx, f.key("s.1", "buyers")).Val()
	if members != keptRefused || len(live.History) != keptPoints {
		t.Errorf("Redis has %d buyers and %d points", members, len(live.History))
	}
	for _, key := range client.Keys(ctx, f.namespace+"*").Val() {
		if client.TTL(ctx, key).Val() <= 0 {
			t.Errorf("%s has no TTL", key)
		}
	}
}
