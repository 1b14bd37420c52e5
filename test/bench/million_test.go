package bench

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/test/rig"
)

const million = 1_000_000

// BenchmarkMillionOrders sells one item to a million buyers, and then does all that must stay quick at that size.
func BenchmarkMillionOrders(b *testing.B) {
	const tenth = million / 10
	d, yardstick := rig.New(b), startYardstick(b)
	in, hot := openSale(b, d)
	chores := map[string]func(){
		"Audit":  func() { in.Audit("hot") },
		"Export": func() { export(b, d, in) },
		"A new instance's first answer": func() {
			fresh := d.Start()
			fresh.Buy("hot", rand.Text(), "key", `{"quantity":2}`).
				Want(b, "409 limit_reached") // a refusal, which must know who the buyers are
			fresh.Kill()
		},
	}
	names := []string{"Audit", "Export", "A new instance's first answer"}

	m := inTurns(b, 0, 1, tenth, turn{hot.request, yardstick}, hot)
	atATenth := map[string]time.Duration{}
	for _, name := range names {
		atATenth[name] = timed(chores[name])
	}
	for i, rest := range inTurns(b, tenth, 9, tenth, turn{hot.request, yardstick}, hot) {
		m[i].add(rest)
	}
	checkAllOn(b, in, "hot", million)
	share(b, "Orders committed, one hot item, over a million", m[1].perSecond(), m[0].perSecond(), "the yardstick", 30)
	median, p99 := percentile(m[1].of(), 50), percentile(m[1].of(), 99)
	row(b, "  their p99", "3x the median", p99 < 3*median, "%v, %.1fx the median of %v",
		p99, float64(p99)/float64(median), median)

	for _, name := range names {
		took := timed(chores[name])
		row(b, name+", at a million orders", "10x that at 100,000", took <= 10*atATenth[name], "%v, %.1fx",
			took.Round(time.Millisecond), float64(took)/float64(atATenth[name]))
	}
	_, fresh := openSale(b, rig.New(b))
	m = inTurns(b, million, 2, tenth/2, fresh, hot)
	share(b, "Orders, after a million", m[1].perSecond(), m[0].perSecond(), "a new sale", 80)
	for i, name := range names {
		var (
			done     atomic.Bool
			choring  sync.WaitGroup
			requests = gather(million+(1+i)*tenth, tenth/2, hot.request)
		)
		choring.Go(func() {
			for !done.Load() {
				time.Sleep(time.Second - timed(chores[name])) // at most once a second
			}
		})
		meanwhile := requests.send(b, hot.load)
		done.Store(true)
		choring.Wait()
		share(b, "  during: "+name, meanwhile.perSecond(), m[1].perSecond(), "those", 70)
	}

	// Refusing is what makes an instance learn who the buyers are.
	in.Admin("POST", "/sales/hot/restock", fmt.Sprintf(`{"quantity":%d}`, -in.Item("hot").Available),
		"Idempotency-Key", "rest").Want(b, "200")
	againstYardstick(b, "Sold out, with a key, just after those orders",
		0, 2*million, tenth/2, hot.request, to(in.URL, http.StatusConflict))
	memoryRow(b, "Memory, after all that", in)
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// export runs the command, and fails unless the file has every order.
func export(b *testing.B, d *rig.Deployment, in *rig.Instance) {
	path, orders := filepath.Join(b.TempDir(), "orders.csv"), in.Item("hot").Held
	output, code := d.Run([]string{"SECKILL_ADMIN_URL=" + in.AdminURL}, "sale", "export", "hot", "-o", path)
	if code != 0 {
		b.Fatal(output)
	}
	defer os.Remove(path)
	file, err := os.Open(path)
	check(b, err)
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		orders--
	}
	if orders >= 0 {
		b.Fatalf("the export lacks %d orders", orders+1)
	}
}

// BenchmarkMillionBuyers sends a million buyers for 1,000 units, while the buyers of a second item pay.
func BenchmarkMillionBuyers(b *testing.B) {
	const units, payers = 1000, 2000
	in := rig.New(b).Start()
	in.Admin("POST", "/sales", fmt.Sprintf(`{"id":"hot","currency":"USD",%s,"items":[{"sku":"x",`+
		`"price":1,"stock":%d},{"sku":"y","price":1,"stock":%d}]}`, terms, units, payers)).Want(b, "201")
	gather(million, payers, func(n int) string {
		return purchase("hot", "y", rig.Token(buyer(n)), n)
	}).send(b, to(in.URL, http.StatusCreated))
	rush, notices := gather(0, million, buying("hot")), gather(0, payers, paying(in.Orders("hot")))

	var over atomic.Bool
	payments := make(chan measure)
	go func() {
		payments <- notices.send(b,
			load{to: []string{in.URL}, want: []int{http.StatusOK}, connections: 32, rate: 100, stop: &over})
	}()
	m := rush.send(b, to(in.URL, http.StatusCreated, http.StatusConflict))
	over.Store(true)
	sold := len(m.of(http.StatusCreated))
	row(b, "A million buyers for 1,000 units", "exactly 1,000", sold == units && in.Item("hot").Held == units,
		"%d sold; all answered in %v", sold, m.took.Round(100*time.Millisecond))
	p99 := percentile((<-payments).of(), 99)
	row(b, "  payments meanwhile, 100 a second", "100 ms at p99", p99 < 100*time.Millisecond, "%v at p99", p99)
	memoryRow(b, "  memory", in)
}
