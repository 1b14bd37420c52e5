package bench

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// BenchmarkOrders is the first row in short, for profiling.
func BenchmarkOrders(b *testing.B) {
	const perRound = 60_000
	in, hot := openSale(b, rig.New(b))
	m := againstYardstick(b, "Orders committed, one hot item, a new sale", 30, 0, perRound, hot.request, hot.load)
	checkAllOn(b, in, "hot", len(m.of()))
}

// BenchmarkOtherShapes compares other deployments and sales with one hot item on one instance.
func BenchmarkOtherShapes(b *testing.B) {
	const items, sales = 200, 100
	in, hot := openSale(b, rig.New(b))

	d := rig.New(b)
	_, pair := openSale(b, d)
	pair.to = append(pair.to, d.Start().URL)

	d = rig.New(b)
	servertest.Relayed(b, &d.RedisURL).Cut()
	_, withoutRedis := openSale(b, d)

	wide := openWideSale(b, in, items)

	servertest.Race(sales, func(i int) { in.CreateSale(fmt.Sprint("sale-", i), ample, terms) })
	many := turn{func(n int) string { return buying(fmt.Sprint("sale-", scattered(n)%sales))(n) }, hot.load}

	m := inTurns(b, 0, 3, 40_000, hot, pair, wide, withoutRedis, many)
	for i, shape := range []struct {
		name string
		goal float64
	}{{"on two instances", 80}, {"with 200 items", 80}, {"with Redis down", 80}, {"in 100 sales at once", 40}} {
		share(b, "Orders, "+shape.name, m[i+1].perSecond(), m[0].perSecond(), "one hot item", shape.goal)
	}
}

// openWideSale adds a sale of many items, and returns the load that buys from all of them.
func openWideSale(b *testing.B, in *rig.Instance, items uint32) turn {
	list := make([]string, items)
	for i := range list {
		list[i] = fmt.Sprintf(`{"sku":"item-%d","price":100,"stock":%d}`, i, ample)
	}
	in.Admin("POST", "/sales", `{"id":"wide","currency":"USD",`+terms+`,"items":[`+strings.Join(list, ",")+`]}`).
		Want(b, "201")
	return turn{func(n int) string {
		return purchase("wide", fmt.Sprint("item-", scattered(n)%items), rig.Token(buyer(n)), n)
	}, to(in.URL, http.StatusCreated)}
}

// BenchmarkIdleSales compares an idle instance that has met 10,000 sales with one that has none.
func BenchmarkIdleSales(b *testing.B) {
	const sales, watched = 10_000, 10 * time.Second
	bare, laden := rig.New(b).Start(), rig.New(b).Start()
	gather(0, sales, func(n int) string {
		return request("POST", "/admin/v1/sales", 0, fmt.Sprintf(`{"id":"idle-%d","currency":"USD",`+
			`"items":[{"sku":"x","price":1,"stock":0}]}`, n), "Authorization", "Bearer "+rig.AdminToken)
	}).send(b, load{to: []string{laden.AdminURL}, want: []int{http.StatusCreated}, connections: 1000})
	gather(0, sales, func(n int) string {
		return buying(fmt.Sprint("idle-", n))(n)
	}).send(b, to(laden.URL, http.StatusConflict))
	time.Sleep(3 * time.Second)
	before := [2]time.Duration{processorTime(b, bare), processorTime(b, laden)}
	time.Sleep(watched)
	none, all := 100*float64(processorTime(b, bare)-before[0])/float64(watched),
		100*float64(processorTime(b, laden)-before[1])/float64(watched)
	row(b, "10,000 idle sales", "no measurable CPU", all-none < 0.5,
		"%.1f%% of a core, against %.1f%% with none", all, none)
}

// processorTime is from the kernel, since a scrape of /metrics is itself work.
func processorTime(b *testing.B, in *rig.Instance) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", in.PID()))
	check(b, err)
	var user, system time.Duration // in hundredths of a second
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	check(b, err)
	return (user + system) * 10 * time.Millisecond
}

// BenchmarkLoneBuyer sends one purchase at a time, in turns with one-row commits to the same MySQL.
func BenchmarkLoneBuyer(b *testing.B) {
	const rounds, perRound = 10, 300
	d := rig.New(b)
	in, lone := openSale(b, d)
	lone.connections = 1
	d.Exec("CREATE TABLE one_row (id INT PRIMARY KEY) ENGINE = InnoDB")

	var purchases, commits []time.Duration
	for round := range rounds {
		for i := range perRound {
			statement := fmt.Sprintf("INSERT INTO one_row VALUES (%d)",
				round*perRound+i) // with no arguments, so that it is one round trip
			commits = append(commits, timed(func() { d.Exec(statement) }))
		}
		purchases = append(purchases, gather(round*perRound, perRound, lone.request).send(b, lone.load).of()...)
	}
	checkAllOn(b, in, "hot", rounds*perRound)
	purchase, commit := percentile(purchases, 50), percentile(commits, 50)
	row(b, "A lone buyer, median", "3x", purchase <= 3*commit, "%v, %.1fx a one-row commit (%v)",
		purchase, float64(purchase)/float64(commit), commit)
}

// BenchmarkOverload offers twice what the instance has just served, and then holds 10,000 connections.
func BenchmarkOverload(b *testing.B) {
	const seconds = 8
	in, hot := openSale(b, rig.New(b))
	rate := inTurns(b, 0, 1, 100_000, hot)[0].perSecond()
	flood := load{
		to: hot.to, want: []int{http.StatusCreated, http.StatusServiceUnavailable}, connections: 18_000, rate: 2 * rate,
	}
	m := gather(million, int(seconds*flood.rate), hot.request).send(b, flood)
	share(b, "Orders, at twice the arrival rate that it serves", m.perSecond(http.StatusCreated), rate, "that rate", 80)
	slowest := percentile(m.of(), 100)
	row(b, "  the rest", "prompt refusals", slowest < 5*time.Second, "%d refused, %v at p99; no answer later than %v",
		len(m.of(http.StatusServiceUnavailable)), percentile(m.of(http.StatusServiceUnavailable), 99).
			Round(time.Millisecond), slowest.Round(time.Millisecond))
	in.Kill()

	in, hot = openSale(b, rig.New(b))
	hot.connections = 10_000
	m = inTurns(b, 0, 1, 150_000, hot)[0]
	row(b, "10,000 connections, all buying", "they hold", !b.Failed(), "%.0f/s, none refused; %.0f MB resident",
		m.perSecond(), rig.Metric("process_resident_memory_bytes", in)/1e6)
}
