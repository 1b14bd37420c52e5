package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func wantExit(t *testing.T, d *rig.Deployment, code int, mention string, env []string, args ...string) {
	t.Helper()
	output, got := d.Run(env, args...)
	if got != code || !strings.Contains(output, mention) || strings.Count(output, "\n") != 1 {
		t.Errorf("%v %v: want exit %d and one line with %q, got %d: %s", env, args, code, mention, got, output)
	}
}

func awaitExit(t *testing.T, in *rig.Instance) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	code, err := in.Wait(ctx)
	check(t, err)
	equal(t, "exit code", code, 0)
}

func stopGracefully(t *testing.T, in *rig.Instance) {
	t.Helper()
	in.Client.CloseIdleConnections()
	check(t, in.Signal(syscall.SIGTERM))
	awaitExit(t, in)
}

func TestServeRefusesASchemaThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	d := rig.Unmigrated(t)
	wantExit(t, d, 1, "run `seckill migrate`", nil, "serve")
	awaitRows(t, 0, d, "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()", 0)

	var migrations sync.WaitGroup
	for range 2 {
		migrations.Go(func() {
			wantExit(t, d, 0, `{"version":`, []string{"SECKILL_REDIS_URL=", "SECKILL_JWT_SECRET="}, "migrate", "--json")
		})
	}
	migrations.Wait()
	d.Exec("INSERT INTO order_migrations (version_id, is_applied) VALUES (9999, TRUE)")
	wantExit(t, d, 1, "newer seckill", nil, "serve")
	wantExit(t, d, 1, "newer seckill", nil, "migrate")
}

func TestBadSettingsAreNamedAndNeverQuoted(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	const secret = rig.AdminToken // the rig fails a test in which this is printed
	for _, setting := range []string{
		"MYSQL_DSN=", "REDIS_URL=", "AMQP_URL=", "JWT_SECRET=", "ADMIN_TOKEN=", "PAYMENT_SECRET=",
		"MYSQL_DSN=root:" + secret + "@127.0.0.1", "REDIS_URL=redis://:" + secret + "@127.0.0.1:x",
		"AMQP_URL=amqp://u:" + secret + "@127.0.0.1:x",
		"JWT_SECRET=" + secret, "ADMIN_TOKEN=short", "PAYMENT_SECRET=" + secret,
		"JWKS_URL=http://127.0.0.1:1", "ADMIN_TOKEN_FILE=both",
		"TRUSTED_PROXIES=10.0.0.0/33", "CORS_ORIGINS=shop.example", "NAMESPACE={x}", "LISTEN=8080",
	} {
		name, _, _ := strings.Cut(setting, "=")
		wantExit(t, d, 2, "SECKILL_"+name, []string{"SECKILL_" + setting}, "serve")
	}
	wantExit(t, d, 2, "SECKILL_JWT_ISSUER",
		[]string{"SECKILL_JWT_SECRET=", "SECKILL_JWKS_URL=http://127.0.0.1:1"}, "serve")
	wantExit(t, d, 2, "SECKILL_JWT_SECRET", []string{"SECKILL_JWT_SECRET="}, "token", "ann")
	wantExit(t, d, 2, "--help", nil, "sell")
	wantExit(t, d, 0, "seckill ", nil, "--version")
	wantExit(t, d, 0, `{"token":"ey`, nil, "token", "ann", "--json")
	servertest.Relayed(t, &d.DSN).Cut()
	wantExit(t, d, 1, "MySQL", nil, "serve")
}

func TestServeStartsWithOnlyMySQLAndSecretsInFiles(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	redis, broker := servertest.Relayed(t, &d.RedisURL), servertest.Relayed(t, &d.AMQPURL)
	redis.Cut()
	broker.Cut()
	file := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(file, []byte("\uFEFF"+rig.AdminToken+"\r\n"), 0o600))
	a := d.Start("SECKILL_ADMIN_TOKEN=", "SECKILL_ADMIN_TOKEN_FILE="+file)
	a.Send("GET", a.URL+"/readyz", "").Want(t, "200")
	a.CreateSale("s", 1, quickExpiry)
	order := a.Buy("s", "ann", "", "").Want(t, "201").Order(t)
	awaitExpiry(t, a, order, order.ExpiresAt)
	for line := range strings.Lines(a.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this log line is not JSON: %s", line)
		}
	}
}

func TestStopAnswersTheRequestsUnderWay(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	a.CreateSale("s", 10)
	release, answers := lockSales(t, d), make(chan []rig.Answer)
	go func() {
		answers <- race(10, both(a, a), func(in *rig.Instance, i int) rig.Answer {
			return in.Buy("s", buyer(i), "", "")
		})
	}()
	awaitMetric(t, 2*time.Second, gateSaid("go"), 10, a)
	check(t, a.Signal(syscall.SIGTERM))
	await(t, time.Second, "0", func() rig.Answer { return a.Send("GET", a.URL+"/healthz", "") })
	release()
	equal(t, "answers", tally(<-answers), counts{"201": 10})
	a.Client.CloseIdleConnections()
	awaitExit(t, a)
}

func TestDemoSellsAndLeavesNothingBehind(t *testing.T) {
	d, dir := rig.Unmigrated(t), t.TempDir()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	wantExit(t, d, 1, "address already in use", []string{"SECKILL_LISTEN=" + taken.Addr().String()}, "demo")
	shell, err := exec.LookPath("sh")
	check(t, err)
	check(t, os.Symlink(shell, filepath.Join(dir, "sh")))
	wantExit(t, d, 1, "is not on PATH", []string{"PATH=" + dir}, "demo")
	check(t, os.Remove(filepath.Join(dir, "sh")))

	demo := d.Spawn([]string{"TMPDIR=" + dir}, "demo")
	var curl []string
	check(t, demo.Await(t.Context(), func(context.Context) error {
		if curl = regexp.MustCompile(`curl -X POST (\S+) -H '(.+): (.+)' -H '(.+): (.+)'`).
			FindStringSubmatch(demo.Output()); curl == nil {
			return errors.New("it has printed no curl line")
		}
		return nil
	}))
	in := rig.NewInstance(t, demo, "", "")
	in.Send("POST", curl[1], "", curl[2:]...).Want(t, "201")
	checkDemoPages(t, in)

	// Each server, epmd and watcher is in a process group that a child of the demo leads.
	processes := func() string {
		table, err := exec.Command("ps", "-A", "-o", "ppid=,pgid=,stat=").Output()
		check(t, err)
		return string(table)
	}
	groups := regexp.MustCompile(fmt.Sprintf(`(?m)^ *%d +(\d+) `, demo.PID())).FindAllStringSubmatch(processes(), -1)
	if len(groups) < 4 {
		t.Fatalf("the demo has %d children", len(groups))
	}
	in.Client.CloseIdleConnections()
	check(t, demo.Signal(os.Interrupt))
	awaitExit(t, in)
	eventually(t, 2*time.Second, func() error {
		for _, group := range groups {
			if alive := regexp.MustCompile(`(?m)^ *\d+ +` + group[1] + ` +[^Z ]`).FindString(processes()); alive != "" {
				return fmt.Errorf("still running: %s", alive)
			}
		}
		return nil
	})
	left, err := os.ReadDir(dir)
	check(t, err)
	equal(t, "files left", len(left), 0)
}
