// Package monitoring tests the alert rules, the dashboard and the live funnel
// with promtool, a real Prometheus and a drill.
package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const alertsFile = "../../deploy/prometheus/alerts.yml"

var check = servertest.Check

func TestMain(m *testing.M) { rig.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func TestEachAlertIsTestedAndHasItsRunbook(t *testing.T) {
	t.Parallel()
	const testsFile = "../../deploy/prometheus/alerts_test.yml"
	if output, err := exec.Command("promtool", "test", "rules", testsFile).CombinedOutput(); err != nil {
		t.Fatalf("promtool, which deploy/test-tools.sh installs: %v\n%s", err, output)
	}
	tests, runbook := read(t, testsFile), read(t, "../../docs/runbook.md")
	for _, rule := range strings.Split(read(t, alertsFile), "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		if !strings.Contains(tests, `alertname="`+name+`"`) {
			t.Errorf("no test fires %s", name)
		}
		if !strings.Contains(rule, "/docs/runbook.md#"+strings.ToLower(name)+"\n") ||
			!strings.Contains(runbook, "\n## "+name+"\n") {
			t.Errorf("%s is not linked to its part of the runbook", name)
		}
	}
}

func TestAfterADrill(t *testing.T) {
	t.Parallel()
	warehouse := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer warehouse.Close()
	d, a, b := rig.Pair(t)
	dispatch := d.StartDispatch("SECKILL_DISPATCH_WEBHOOK_URL="+warehouse.URL,
		"SECKILL_DISPATCH_WEBHOOK_SECRET="+rig.PaymentSecret)
	prometheus := startPrometheus(t, a, b, dispatch)
	prometheus.await(t, "sum(up) == 3")

	// A drill has no shadow rule, and its shipments never reach the warehouse.
	a.CreateSale("real", 2, `"limits":[{"level":"sale","algorithm":"sliding_log","limit":1,"window":"1h","shadow":true},
		{"level":"buyer","algorithm":"sliding_log","limit":1,"window":"1h"}]`)
	for _, buyer := range []string{"ann", "bob"} {
		a.Pay(buyer, a.Buy("real", buyer, "", "").Order(t)).Want(t, "200")
	}
	a.Buy("real", "ann", "", "").Want(t, "429 rate_limited")

	output, code := d.RunProgram("seckill-drill", []string{"SECKILL_ADMIN_URL=" + a.AdminURL},
		"load", "--target", a.URL+","+b.URL, "--buyers=1500", "--stock=100",
		"--connections=32", "--payment-window=2s", "--json")
	var drill struct {
		Sale        string
		Attempts    int `json:"purchase_attempts"`
		Answers     map[string]int
		RateLimited map[string]int `json:"rate_limited"`
	}
	_, result, _ := strings.Cut(output, "{")
	if json.NewDecoder(strings.NewReader("{"+result)).Decode(&drill) != nil || code != 0 || drill.Attempts < 1500 {
		t.Fatalf("the drill exited with %d: %s", code, output)
	}

	t.Run("TheFunnelOnEitherInstanceAgreesWithIt", func(t *testing.T) {
		t.Logf("the drill counted %+v", drill)
		for _, in := range []*rig.Instance{a, b} {
			funnel := rig.NewInstance(t, in.Process, in.URL, in.AdminURL).AwaitFunnel(drill.Sale, map[string]int{
				"arrived": drill.Attempts, "committed": drill.Answers["created"],
				"repeated": drill.Answers["repeated"], "failed": drill.Answers["unavailable"],
				"limited_ip": drill.RateLimited["ip"], "limited_buyer": drill.RateLimited["buyer"],
				"limited_sale": drill.RateLimited["sale"],
			}).Funnel
			refused := drill.Attempts - drill.Answers["created"] - drill.Answers["repeated"] -
				drill.Answers["rate_limited"] - drill.Answers["unavailable"]
			if funnel["refused_in_memory"]+funnel["refused_by_ledger"] != refused {
				t.Errorf("the drill had %d other refusals, and the funnel is %v", refused, funnel)
			}
		}
	})

	t.Run("EveryQueryOfTheDashboardHasFigures", func(t *testing.T) {
		var dashboard struct {
			Panels []struct {
				Type, Title string
				Targets     []struct{ Expr string }
			}
		}
		check(t, json.Unmarshal([]byte(read(t, "../../deploy/grafana/seckill.json")), &dashboard))
		for _, panel := range dashboard.Panels {
			if len(panel.Targets) == 0 && panel.Type != "row" {
				t.Errorf("%s has no query", panel.Title)
			}
			for _, target := range panel.Targets {
				prometheus.await(t,
					"("+strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")+") >= 0") // which NaN is not
			}
		}
		prometheus.await(t, fmt.Sprintf("sum(seckill_orders_placed_total) == %d", drill.Answers["created"]+2))
	})

	// promtool's series are made up, so they would not show a metric or a label that was renamed.
	t.Run("EverySeriesThatAnAlertReadsExists", func(t *testing.T) {
		selectors := regexp.MustCompile(`seckill_\w+(\{("[^"]*"|[^}])*\})?`).FindAllString(read(t, alertsFile), -1)
		for _, selector := range slices.Compact(selectors) {
			prometheus.await(t, strings.Replace(selector, `code="unavailable"`, `code="sold_out"`, 1))
		}
	})
}

// prometheus is the URL of one.
type prometheus string

func startPrometheus(t *testing.T, a, b, dispatch *rig.Instance) prometheus {
	host := func(in *rig.Instance) string { return strings.TrimPrefix(in.AdminURL, "http://") }
	dir := t.TempDir()
	config := strings.NewReplacer("order-1:8081", host(a), "order-2:8081",
		host(b), "dispatch:8082", host(dispatch), "5s", "1s").
		Replace(read(t, "../../deploy/prometheus/prometheus.yml"))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(read(t, alertsFile)), 0o600))
	port, err := servers.FreePort()
	check(t, err)
	process, err := servers.Spawn(filepath.Join(dir, "log"), nil, "prometheus",
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+
			filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:"+port)
	check(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Log(process.Output())
		}
	})
	return prometheus("http://127.0.0.1:" + port)
}

// await waits until a query has a result.
func (p prometheus) await(t *testing.T, query string) {
	t.Helper()
	servertest.Eventually(t, 30*time.Second, func() error {
		response, err := http.PostForm(string(p)+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var answer struct {
			Error string
			Data  struct{ Result []json.RawMessage }
		}
		if _ = json.NewDecoder(response.Body).Decode(&answer); len(answer.Data.Result) == 0 {
			return fmt.Errorf("%s has no result: %s %s", query, response.Status, answer.Error)
		}
		return nil
	})
}
