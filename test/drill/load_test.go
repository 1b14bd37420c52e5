// Package drill tests the built seckill-drill against real deployments.
package drill

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// load is the arguments of a small drill. Later ones replace earlier ones.
func load(target, admin string, more ...string) []string {
	return append([]string{"load", "--target=" + target, "--admin-url=" + admin,
		"--seed=1", "--buyers=200", "--stock=100", "--connections=8", "--payment-window=1s"}, more...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func wantState(t *testing.T, in *rig.Instance, sale, want string) {
	t.Helper()
	if state := rig.Decode[rig.Sale](t, in.Admin("GET", "/sales/"+sale, "").Want(t, "200")).State; state != want {
		t.Errorf("%s is %s, want %s", sale, state, want)
	}
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	servertest.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestLoadChecksEveryPromiseAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("real", 5)
	report := file(t, "")
	result := d.Drill([]string{"SECKILL_DISPATCH_URL=" + d.StartDispatch().URL},
		load(a.URL+"/, "+strings.TrimPrefix(b.URL, "http://"), a.AdminURL,
			"--buyers=500", "--min-rate=1", "--report="+report)...).Passed(t)

	for _, promise := range result.Promises {
		if promise.Verdict != "kept" {
			t.Errorf("%s is %s", promise.Promise, promise.Verdict)
		}
	}
	if c := result.Checked; len(result.Promises) != 6 || c.Orders != len(a.Orders(result.Sale)) ||
		c.Paid == 0 || c.Shipments != c.Paid || c.Cancelled == 0 || c.Expired == 0 {
		t.Errorf("checked %+v", c)
	}
	if result.Capacity == nil || result.Capacity.Buyers != 500 {
		t.Errorf("capacity: %+v, %s", result.Capacity, result.NoCapacity)
	}
	// The service counted what the drill counted.
	const answers = `seckill_answers_total{code=%q,route="POST /v1/sales/{sale}/orders"}`
	for code, n := range map[string]int{
		"ok": result.Answers["created"] + result.Answers["repeated"], "sold_out": result.Answers["sold_out"],
		"limit_reached": result.Answers["limit_reached"], "rate_limited": result.RateLimited["buyer"],
	} {
		served := rig.Metric(fmt.Sprintf(answers, code), a, b)
		if int(served) != n || n == 0 && code != "rate_limited" {
			t.Errorf("%s: the drill counted %d, the service %v", code, n, served)
		}
	}

	wantState(t, a, result.Sale, "ended")
	wantState(t, a, "real", "open")
	listed := rig.Decode[rig.Page](t, a.Send("GET", a.URL+"/v1/sales", "")).Sales
	if len(listed) != 1 || len(a.Orders("real")) != 0 || len(a.Refunds("")) != 0 || len(a.Refunds(result.Sale)) == 0 {
		t.Errorf("buyers see %+v, and the real refunds are %+v", listed, a.Refunds(""))
	}
	page, err := os.ReadFile(report)
	servertest.Check(t, err)
	contains(t, string(page), "The drill passed.", "P6 kept", "sold_out", "<path")
	if outside := regexp.MustCompile(`<script|src=|href="[^d]|NaN|ZgotmplZ`).Find(page); outside != nil {
		t.Errorf("the page has %s", outside)
	}
}

func TestIgnoredAddressesGiveNoCapacityFigure(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start("SECKILL_TRUSTED_PROXIES=")
	tokens := "\uFEFF" // as an editor might save them
	for n := range 71 {
		tokens += rig.Token(fmt.Sprint("member ", n)) + "\r\n"
	}
	result := d.Drill([]string{"SECKILL_JWT_SECRET="},
		load(a.URL, a.AdminURL, "--buyers=50", "--stock=5", "--min-rate=1", "--tokens-file="+file(t, tokens))...)
	contains(t, result.NoCapacity, "SECKILL_TRUSTED_PROXIES")
	if result.Exit != 1 || result.Capacity != nil || len(result.Failures) != 1 ||
		result.Checked.Paid == 0 || result.Promises[5].Verdict != "not checked" {
		t.Errorf("%+v", result)
	}
}

func TestRampWithASigningKey(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	servertest.Check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	servertest.Check(t, err)
	jwks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":%q}]}`,
			base64.RawURLEncoding.EncodeToString(public))
	}))
	defer jwks.Close()
	settings := []string{
		"SECKILL_JWT_SECRET=", "SECKILL_JWKS_URL=" + jwks.URL,
		`SECKILL_JWT_ISSUER=the "shop"`, "SECKILL_JWT_AUDIENCE=seckill",
	}
	d := rig.New(t)
	a := d.Start(settings...)
	result := d.Drill(settings,
		load(a.URL, a.AdminURL, "--ramp", "--rate=50", "--duration=500ms", "--max-p99=1m", "--jwt-key-id=k",
			"--jwt-key-file="+
				file(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))))...).Passed(t)
	want := []rig.DrillFigures{
		{Buyers: 25, Planned: 50, Held: true},
		{Buyers: 50, Planned: 100, Held: true}, {Buyers: 100, Planned: 200, Held: true},
	}
	if !slices.Equal(result.Ramp, want) || result.Capacity.Planned != 200 {
		t.Errorf("the ramp is %+v, and its best %+v", result.Ramp, result.Capacity)
	}
	contains(t, strings.Join(result.Notes, " "), "raise --buyers")
}

func TestDrillThatStopsEarlySaysWhyAndEndsItsSale(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	for _, c := range []struct {
		arg  string
		exit int
		says string
	}{
		{"--jwt-secret=" + strings.Repeat("x", 32), 1, "check SECKILL_JWT_SECRET"},
		{"--payment-secret=whsec_" + strings.Repeat("x", 32), 1, "check SECKILL_PAYMENT_SECRET"},
		{"--admin-token=wrong", 1, "unauthenticated"},
		{"--target=" + a.AdminURL, 1, "is it the public API"},
		{"--target=ftp://" + strings.TrimPrefix(a.URL, "http://"), 2, "SECKILL_TARGET must be a URL"},
		{"--buyers=0", 2, "--buyers must be from 1"},
		{"--tokens-file=" + file(t, rig.Token("ann")), 2, "has 1 tokens, and needs 221"},
		{"--tokens-file=" + file(t, rig.Token("ann")+"\n\n"+rig.Token("ann")), 2, "lines 1 and 3 are of one buyer"},
		{"--jwt-key-file=" + file(t, "a key"), 2, "private key in PEM"},
		{"--report=" + t.TempDir(), 2, "--report"},
	} {
		result := d.Drill(nil, load(a.URL, a.AdminURL, c.arg)...)
		if result.Exit != c.exit || !strings.Contains(result.Output, c.says) {
			t.Errorf("%s: exit %d: %s", c.arg, result.Exit, result.Output)
		}
	}

	process := d.SpawnProgram("seckill-drill", nil, load(a.URL, a.AdminURL, "--rate=5", "--payment-window=1h")...)
	servertest.Check(t, process.Await(t.Context(), func(context.Context) error {
		if !strings.Contains(process.Output(), " tries ") {
			return errors.New("it has shown no progress")
		}
		return nil
	}))
	servertest.Check(t, process.Signal(os.Interrupt))
	if exit, err := process.Wait(t.Context()); exit != 1 {
		t.Errorf("exit %d after an interrupt: %v", exit, err)
	}
	sales := rig.Decode[rig.Page](t, a.Admin("GET", "/sales", "")).Sales
	if len(sales) != 4 {
		t.Errorf("%d sales were made, want 4", len(sales))
	}
	for _, sale := range sales {
		wantState(t, a, sale.ID, "ended")
	}
}

func TestChaosRefusesAPlanThatCannotRun(t *testing.T) {
	t.Parallel()
	d := rig.Unmigrated(t)
	for args, says := range map[string]string{
		"redis-melt":                         `no fault "redis-melt"`,
		"redis-kill+redis-freeze":            "one part twice",
		"mysql-failover mysql-kill":          "cannot share a run",
		"order-kill --mix=2":                 "not both",
		"order-kill --instances=1 --hold=2s": "--instances must be from 2",
	} {
		result := d.Drill(nil, strings.Fields("chaos "+args)...)
		if result.Exit != 2 || !strings.Contains(result.Output, says) {
			t.Errorf("%s: exit %d: %s", args, result.Exit, result.Output)
		}
	}
}
