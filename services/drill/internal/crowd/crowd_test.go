package crowd

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func soldOut(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusConflict)
	_, _ = io.WriteString(w, `{"code":"sold_out"}`)
}

func start(t testing.TB, target string, connections int, seed uint64) *Crowd {
	parsed, err := url.Parse(target)
	servertest.Check(t, err)
	tokens, err := TokensFromSecret("a secret", Issuer{})
	servertest.Check(t, err)
	return Start(t.Context(),
		Config{Targets: []*url.URL{parsed}, Connections: connections, Tokens: tokens, Seed: seed, Sale: "s"})
}

func TestASeedPlaysTheSameCrowd(t *testing.T) {
	play := func(seed uint64) (requests []string) {
		var mu sync.Mutex
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests,
				fmt.Sprint(r.Method, r.URL, r.Header["X-Forwarded-For"], r.Header["Idempotency-Key"], string(body)))
			w.Header().Set("Connection", "close")
			soldOut(w, r)
		}))
		defer server.Close()
		c := start(t, server.URL, 4, seed)
		_, err := c.Arrive(t.Context(), Wave{Buyers: 100})
		servertest.Check(t, err)
		servertest.Check(t, c.Wait())
		if counts := c.Counts(); counts.Requests != len(requests) || counts.Answers["sold_out"] != counts.Purchases {
			t.Errorf("%d requests came, and the crowd counted %+v", len(requests), counts)
		}
		slices.Sort(requests)
		return requests
	}
	if first := play(1); !slices.Equal(first, play(1)) || slices.Equal(first, play(2)) {
		t.Error("the seed does not decide the requests")
	}
}

func TestLatencyAtAFixedRateCountsFromThePlannedTime(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(10 * time.Millisecond)
		soldOut(w, r)
	}))
	defer server.Close()
	// All 50 are due within 50 ms, and one connection takes at least 500 ms over them.
	figures, err := start(t, server.URL, 1, 1).Arrive(t.Context(), Wave{Buyers: 50, Rate: 1000})
	if err != nil || figures.Latency.Max < 440 || figures.Queued < 0.5 {
		t.Errorf("%+v, %v", figures, err)
	}
}

func TestADrillThatIsKeptWaitingSaysSo(t *testing.T) {
	strain := watchStrain()
	time.Sleep(2 * pulse)
	servertest.Check(t, exec.Command("sh", "-c", "kill -STOP $PPID; sleep 0.5; kill -CONT $PPID").Run())
	time.Sleep(2 * pulse)
	if strain() == "" {
		t.Error("half a second without a processor went unnoticed")
	}
}

// BenchmarkBesideWrk takes turns with wrk against a handler that does nothing, in a
// process of its own. wrk repeats one of the crowd's purchases.
func BenchmarkBesideWrk(b *testing.B) {
	if address := os.Getenv("EMPTY_HANDLER"); address != "" {
		b.Fatal(http.ListenAndServe(address, http.HandlerFunc(soldOut)))
	}
	const connections, turn, turns = 256, 3 * time.Second, 5
	port, err := servers.FreePort()
	servertest.Check(b, err)
	address, dir := "127.0.0.1:"+port, b.TempDir()
	server, err := servers.Spawn(filepath.Join(dir, "log"),
		[]string{"EMPTY_HANDLER=" + address}, os.Args[0], "-test.run=^$", "-test.bench=BesideWrk")
	servertest.Check(b, err)
	defer server.Kill()
	servertest.Eventually(b, 10*time.Second, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	c := start(b, "http://"+address, connections, 1)
	sample := &connection{target: c.Targets[0]}
	c.write(sample, request{}, 0)
	script := filepath.Join(dir, "script.lua")
	servertest.Check(b,
		os.WriteFile(script, fmt.Appendf(nil, "wrk.format = function() return %q end", sample.out), 0o600))

	var ours, theirs float64
	for range turns {
		output, err := exec.Command("wrk", "-t2", fmt.Sprint("-c", connections),
			fmt.Sprint("-d", turn), "-s", script, "http://"+address).Output()
		servertest.Check(b, err)
		rate, err := strconv.ParseFloat(string(regexp.MustCompile(`Requests/sec:\s*(\S+)`).FindSubmatch(output)[1]), 64)
		servertest.Check(b, err)
		before := c.Counts().Requests
		figures, err := c.Arrive(b.Context(), Wave{Duration: turn})
		servertest.Check(b, err)
		ours, theirs = ours+float64(c.Counts().Requests-before)/figures.Seconds/turns, theirs+rate/turns
		servertest.Check(b, c.Wait())
	}
	b.ReportMetric(ours, "drill/s")
	b.ReportMetric(theirs, "wrk/s")
	b.ReportMetric(100*ours/theirs, "%wrk")
}
