package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const ours = "seckill"

// seller is one way of selling, on a database of its own.
type seller struct {
	*rig.Deployment
	process *servers.Process
	url     string
	start   func()
}

func newSeller(b *testing.B, way string, stock int) *seller {
	address := freeAddress(b)
	s := &seller{Deployment: rig.Unmigrated(b), url: "http://" + address}
	settings := []string{"SECKILL_LISTEN=" + address}
	s.start = func() {
		s.process = s.SpawnProgram("textbook", settings, way, fmt.Sprint(stock))
		awaitListening(b, s.process, address)
	}
	if way == ours {
		s.Deployment = rig.New(b)
		creator := s.Start()
		creator.CreateSale("hot", stock, terms)
		creator.Kill()
		s.start = func() { s.process = s.Start(settings...).Process }
	}
	s.start()
	return s
}

// buy returns the status of buyer n's purchase, or 0 if there was no answer.
func (s *seller) buy(n int) int {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		return 0
	}
	defer conn.Close()
	status, _ := exchange(conn, bufio.NewReader(conn), []byte(buying("hot")(n)),
		[]int{http.StatusOK, http.StatusCreated, http.StatusConflict})
	return status
}

// stored waits until no more orders come, and returns their buyers.
func (s *seller) stored(b *testing.B) map[string]bool {
	for last, count := -1, 0; count != last; time.Sleep(time.Second) {
		last = count
		check(b, s.DB.QueryRowContext(b.Context(), "SELECT COUNT(*) FROM orders").Scan(&count))
	}
	rows, err := s.DB.QueryContext(b.Context(), "SELECT buyer FROM orders")
	check(b, err)
	defer rows.Close()
	buyers := map[string]bool{}
	for rows.Next() {
		var who string
		check(b, rows.Scan(&who))
		buyers[who] = true
	}
	check(b, rows.Err())
	return buyers
}

// BenchmarkTextbook gives each way's stored orders a second, and what faults do to it.
func BenchmarkTextbook(b *testing.B) {
	redis := servertest.Redis(b, servertest.RedisURL(b))
	var oursPerSecond float64
	for _, way := range []string{ours, "for-update", "version", "redis-lock", "watch", "lua-queue"} {
		s := newSeller(b, way, ample)
		var enough atomic.Bool
		requests := gather(0, 150_000, buying("hot"))
		var orders int
		took := timed(func() {
			time.AfterFunc(6*time.Second, func() { enough.Store(true) })
			orders = len(
				requests.send(b, load{to: []string{s.url}, want: []int{http.StatusCreated}, stop: &enough}).of())
			awaitCount(b, s.Deployment, "SELECT COUNT(*) FROM orders", orders)
		})
		s.process.Kill()
		perSecond := float64(orders) / took.Seconds()
		oursPerSecond = cmp.Or(oursPerSecond, perSecond)
		row(b, "Stored by "+way, "", true, "%.0f/s; seckill does %.1fx that", perSecond, oursPerSecond/perSecond)
		row(b, "  with 5 kill -9", "", true, "%s", sellThrough(b, way, func(s *seller) { s.process.Kill(); s.start() }))
		row(b, "  with Redis emptied 5 times", "", true, "%s",
			sellThrough(b, way, func(*seller) { check(b, redis.FlushAll(b.Context()).Err()) }))
	}
}

// sellThrough sells out, with a fault after each sixth of the stock. Buyers retry until they are told.
func sellThrough(b *testing.B, way string, fault func(*seller)) string {
	const stock, buyers, faults = 3000, 128, 5
	s := newSeller(b, way, stock)
	defer func() { s.process.Kill() }()
	var (
		told       sync.Map
		next, sold atomic.Int64
		faultsDue  = make(chan struct{}, faults)
	)
	go func() {
		defer close(faultsDue)
		servertest.Race(buyers, func(int) {
			for who := int(next.Add(1)); b.Context().Err() == nil; {
				switch s.buy(who) {
				case http.StatusConflict:
					return
				case http.StatusOK, http.StatusCreated:
					if n := sold.Add(1); n%(stock/(faults+1)) == 0 && n < stock {
						faultsDue <- struct{}{}
					}
					told.Store(buyer(who), true)
					who = int(next.Add(1))
				default:
					time.Sleep(200 * time.Millisecond)
				}
			}
		})
	}()
	for range faultsDue {
		fault(s)
	}
	stored, lost := s.stored(b), 0
	for who := range told.Range {
		if !stored[who.(string)] {
			lost++
		}
	}
	return fmt.Sprintf("%d lost, %d oversold, %d stranded, of %d",
		lost, max(0, len(stored)-stock), max(0, stock-len(stored)), stock)
}
