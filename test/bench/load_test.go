package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/test/rig"
)

const connections = 512

// crowd is requests, ready for the wire, so that signing them is not timed.
// They share one buffer, which gives the client's collector nothing to scan.
type crowd struct {
	wire []byte
	ends []int
}

// gather makes the requests numbered from first.
func gather(first, count int, request func(n int) string) *crowd {
	c := &crowd{ends: []int{0}}
	for n := first; n < first+count; n++ {
		c.wire = append(c.wire, request(n)...)
		c.ends = append(c.ends, len(c.wire))
	}
	return c
}

// request comes from address number n. headers are names and values in turn.
func request(method, path string, n int, body string, headers ...string) string {
	text := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: bench\r\nX-Forwarded-For: 10.%d.%d.%d\r\n",
		method, path, n>>16&255, n>>8&255, n&255)
	for pair := range slices.Chunk(headers, 2) {
		text += pair[0] + ": " + pair[1] + "\r\n"
	}
	if body != "" {
		text += fmt.Sprintf("Content-Type: application/json\r\nContent-Length: %d\r\n", len(body))
	}
	return text + "\r\n" + body
}

// scattered is for ids, since real ones do not arrive in index order.
func scattered(n int) uint32 { return uint32(n) * 2654435761 }
func buyer(n int) string     { return fmt.Sprintf("user-%08x", scattered(n)) }

// purchase has its own address and key.
func purchase(sale, sku, token string, n int) string {
	return request("POST", "/v1/sales/"+sale+"/orders", n, `{"sku":"`+sku+`","quantity":1}`,
		"Authorization", "Bearer "+token, "Idempotency-Key", fmt.Sprintf("%08x-0000-4000-8000-%012x", scattered(n), n))
}

// buying is purchases of a sale's one item, each by another buyer.
func buying(sale string) func(int) string {
	return func(n int) string { return purchase(sale, "x", rig.Token(buyer(n)), n) }
}

// paying is signed notices that pay orders.
func paying(orders []rig.Order) func(int) string {
	return func(n int) string {
		body := fmt.Sprintf(`{"payment_id":"pay_%08x_%s","order_id":%q,"amount":%d,"currency":"USD"}`,
			scattered(n), orders[n].Sale, orders[n].ID, orders[n].Amount)
		return request("POST", "/v1/payments", 0, body, rig.Signature(rig.PaymentSecret, body, time.Now())...)
	}
}

// load says how a crowd is sent.
type load struct {
	to          []string // URLs, which the connections take in turn
	want        []int    // any other status fails the benchmark
	connections int      // 512
	// rate is requests a second, timed from when each was due. Without it, the loop is closed.
	rate float64
	// stop, if it is set, ends the load before the crowd does.
	stop *atomic.Bool
}

func to(url string, want ...int) load { return load{to: []string{url}, want: want} }

// measure is how a load went.
type measure struct {
	took      time.Duration
	latencies map[int][]time.Duration // by status
}

func (m *measure) add(other measure) {
	if m.took += other.took; m.latencies == nil {
		m.latencies = map[int][]time.Duration{}
	}
	for status, latencies := range other.latencies {
		m.latencies[status] = append(m.latencies[status], latencies...)
	}
}

// of is the latencies of the answers with these statuses or, with none, of all.
func (m measure) of(statuses ...int) (all []time.Duration) {
	for status, latencies := range m.latencies {
		if len(statuses) == 0 || slices.Contains(statuses, status) {
			all = append(all, latencies...)
		}
	}
	return all
}

func (m measure) perSecond(statuses ...int) float64 {
	return float64(len(m.of(statuses...))) / m.took.Seconds()
}

func percentile(latencies []time.Duration, p int) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[(len(latencies)-1)*p/100].Round(time.Microsecond)
}

// send sends each request once.
func (c *crowd) send(b *testing.B, l load) measure {
	b.Helper()
	conns := make([]net.Conn, cmp.Or(l.connections, connections))
	for i := range conns {
		conn, err := net.Dial("tcp", strings.TrimPrefix(l.to[i%len(l.to)], "http://"))
		check(b, err)
		defer conn.Close()
		check(b, conn.SetDeadline(time.Now().Add(10*time.Minute)))
		conns[i] = conn
		if l.rate > 0 { // it may be long in the pool before its first use
			_, err = exchange(conn, bufio.NewReader(conn),
				[]byte(request("GET", "/healthz", 0, "")), []int{http.StatusOK})
			check(b, err)
		}
	}
	var (
		latencies, statuses = make([]time.Duration, len(c.ends)), make([]int, len(c.ends))
		next                atomic.Int64
		clients             errgroup.Group
		began               = time.Now()
	)
	// Each connection asks for its next request when it is free.
	take := func(chan int) int { return int(next.Add(1)) }
	var pace *pacer
	if l.rate > 0 {
		pace = &pacer{rate: l.rate, began: began, last: len(c.ends) - 1}
		take = pace.take
		over := make(chan struct{})
		defer close(over)
		go pace.run(over)
	}
	for _, conn := range conns {
		clients.Go(func() (err error) {
			reader, mailbox := bufio.NewReader(conn), make(chan int, 1)
			for n := take(mailbox); n < len(c.ends) && (l.stop == nil || !l.stop.Load()); n = take(mailbox) {
				sent := time.Now()
				if pace != nil {
					sent = pace.due(n)
				}
				if statuses[n], err = exchange(conn, reader, c.wire[c.ends[n-1]:c.ends[n]], l.want); err != nil {
					return err
				}
				latencies[n] = time.Since(sent)
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		b.Error(err)
	}
	m := measure{took: time.Since(began), latencies: map[int][]time.Duration{}}
	for n, status := range statuses {
		if status != 0 {
			m.latencies[status] = append(m.latencies[status], latencies[n])
		}
	}
	return m
}

func exchange(conn net.Conn, reader *bufio.Reader, request []byte, want []int) (status int, err error) {
	if _, err := conn.Write(request); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if !slices.Contains(want, response.StatusCode) {
		body, _ := io.ReadAll(response.Body)
		return 0, fmt.Errorf("got %d, want %d: %s", response.StatusCode, want, body)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

// turn is one of the loads that inTurns compares.
type turn struct {
	request func(n int) string
	load
}

// inTurns sends the loads round by round, so that a machine's changing speed touches them all.
func inTurns(b *testing.B, first, rounds, perRound int, turns ...turn) []measure {
	b.Helper()
	measures := make([]measure, len(turns))
	for round := range rounds {
		for i, t := range turns {
			measures[i].add(gather(first+round*perRound, perRound, t.request).send(b, t.load))
		}
	}
	return measures
}
