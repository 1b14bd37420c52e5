package bench

import (
	"bufio"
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

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// crowd is requests, ready for the wire, so that signing tokens is not timed.
// They share one buffer, which gives the client's collector nothing to scan.
type crowd struct {
	wire []byte
	ends []int
}

// purchases are by the buyers numbered from first, each with its own address, token and key.
func purchases(sale string, first, count int) *crowd {
	const body = `{"sku":"x","quantity":1}`
	c := &crowd{ends: []int{0}}
	for n := first; n < first+count; n++ {
		scattered := uint32(n) * 2654435761 // real ids do not arrive in index order
		c.wire = fmt.Appendf(c.wire, "POST /v1/sales/%s/orders HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\n"+
			"Authorization: Bearer %s\r\nIdempotency-Key: %08x-0000-4000-8000-%012x\r\nX-Forwarded-For: 10.%d.%d.%d\r\nContent-Length: %d\r\n\r\n%s",
			sale, rig.Token(fmt.Sprintf("user-%08x", scattered)), scattered, n, n>>16&255, n>>8&255, n&255, len(body), body)
		c.ends = append(c.ends, len(c.wire))
	}
	return c
}

type measure struct {
	perSecond   float64
	median, p99 time.Duration
}

// send sends each request once, in a closed loop, and fails on any other status than want.
func (c *crowd) send(b *testing.B, url string, connections, want int) measure {
	b.Helper()
	latencies := make([]time.Duration, len(c.ends)-1)
	var (
		next    atomic.Int64
		clients errgroup.Group
	)
	began := time.Now()
	for range connections {
		clients.Go(func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			if err := conn.SetDeadline(began.Add(10 * time.Minute)); err != nil {
				return err
			}
			reader := bufio.NewReader(conn)
			for n := next.Add(1); n < int64(len(c.ends)); n = next.Add(1) {
				sent := time.Now()
				if err := exchange(conn, reader, c.wire[c.ends[n-1]:c.ends[n]], want); err != nil {
					return err
				}
				latencies[n-1] = time.Since(sent)
			}
			return nil
		})
	}
	servertest.Check(b, clients.Wait())
	return summarise(latencies, time.Since(began))
}

func exchange(conn net.Conn, reader *bufio.Reader, request []byte, want int) error {
	if _, err := conn.Write(request); err != nil {
		return err
	}
	response, err := http.ReadResponse(reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("got %d, want %d: %s", response.StatusCode, want, body)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func summarise(latencies []time.Duration, took time.Duration) measure {
	slices.Sort(latencies)
	return measure{float64(len(latencies)) / took.Seconds(), latencies[len(latencies)/2], latencies[len(latencies)*99/100]}
}
