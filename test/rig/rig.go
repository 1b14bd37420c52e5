// Package rig runs the real programs on real servers, and calls them as a
// user would. It shares no types with the service.
package rig

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// The secrets of every test deployment.
const (
	JWTSecret     = "test-only-jwt-secret-of-32-bytes-or-more"
	AdminToken    = "test-only-admin-token"
	PaymentSecret = "whsec_dGVzdC1vbmx5LXBheW1lbnQtc2VjcmV0"
)

// programs is the folder that Main built into.
var programs string

// Main is the body of TestMain. It builds the programs, with the race detector if the tests have it.
func Main(m *testing.M, morePrograms ...string) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	// The folder is kept, so that the next package finds the programs up to date.
	programs, _ = filepath.Abs(fmt.Sprintf("../../bin/test-race-%t", race))
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-o", programs+"/",
		"github.com/seckill-go/seckill/services/...", "github.com/seckill-go/seckill/examples/...")
	build.Args = append(build.Args, morePrograms...)
	if output, err := build.CombinedOutput(); err != nil {
		panic(string(output))
	}
	// Settings that the developer has exported must not reach the program.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SECKILL_") && !strings.HasPrefix(name, "SECKILL_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	servertest.Main(m)
}

// Deployment is a database and a namespace of one test's own.
type Deployment struct {
	t  testing.TB
	DB *sql.DB

	DSN, RedisURL, AMQPURL, Namespace string
	// Programs, if set, is a folder of another release's programs to run.
	Programs string
}

// Unmigrated is a deployment on the shared servers, with an empty database.
func Unmigrated(t testing.TB) *Deployment {
	d := &Deployment{
		t: t, RedisURL: servertest.RedisURL(t), AMQPURL: servertest.RabbitMQURL(t), Namespace: servertest.Namespace(),
	}
	d.DSN, d.DB = servertest.Database(t)
	return d
}

// New is a migrated deployment with no instance yet.
func New(t testing.TB) *Deployment {
	d := Unmigrated(t)
	if output, code := d.Run(nil, "migrate"); code != 0 {
		t.Fatal(output)
	}
	return d
}

// Pair is the usual rig: a deployment and two instances.
func Pair(t testing.TB) (d *Deployment, a, b *Instance) {
	d = New(t)
	return d, d.Start(), d.Start()
}

func (d *Deployment) environment(overrides []string) []string {
	return append([]string{
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"SECKILL_MYSQL_DSN=" + d.DSN,
		"SECKILL_REDIS_URL=" + d.RedisURL,
		"SECKILL_AMQP_URL=" + d.AMQPURL,
		"SECKILL_NAMESPACE=" + d.Namespace,
		"SECKILL_LISTEN=127.0.0.1:0",
		"SECKILL_ADMIN_LISTEN=127.0.0.1:0",
		"SECKILL_DISPATCH_LISTEN=127.0.0.1:0",
		"SECKILL_JWT_SECRET=" + JWTSecret,
		"SECKILL_ADMIN_TOKEN=" + AdminToken,
		"SECKILL_PAYMENT_SECRET=" + PaymentSecret,
		"SECKILL_TRUSTED_PROXIES=127.0.0.1/32",
	}, overrides...)
}

// Spawn starts a seckill command. Variables in overrides replace the deployment's.
func (d *Deployment) Spawn(overrides []string, args ...string) *servers.Process {
	d.t.Helper()
	return d.SpawnProgram("seckill", overrides, args...)
}

// SpawnProgram is Spawn for any of the programs.
func (d *Deployment) SpawnProgram(program string, overrides []string, args ...string) *servers.Process {
	d.t.Helper()
	path := filepath.Join(cmp.Or(d.Programs, programs), program)
	process, err := servers.Spawn(filepath.Join(d.t.TempDir(), "output"), d.environment(overrides), path, args...)
	servertest.Check(d.t, err)
	d.t.Cleanup(func() {
		process.Kill()
		output := process.Output()
		for _, banned := range []string{
			"DATA RACE", "panic", JWTSecret, AdminToken,
			PaymentSecret, password(d.DSN), password(d.RedisURL), password(d.AMQPURL),
		} {
			if strings.Contains(output, banned) {
				d.t.Errorf("%s printed %q", program, banned)
			}
		}
		if d.t.Failed() {
			d.t.Logf("%s %v printed:\n%s", program, args, output)
		}
	})
	return process
}

func password(url string) string { return regexp.MustCompile(`:(\w+)@`).FindStringSubmatch(url)[1] }

// Run runs a seckill command to its end.
func (d *Deployment) Run(overrides []string, args ...string) (output string, exitCode int) {
	d.t.Helper()
	return d.RunProgram("seckill", overrides, args...)
}

// RunProgram is Run for any of the programs.
func (d *Deployment) RunProgram(program string, overrides []string, args ...string) (output string, exitCode int) {
	d.t.Helper()
	process := d.SpawnProgram(program, overrides, args...)
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	exitCode, err := process.Wait(ctx)
	servertest.Check(d.t, err)
	return process.Output(), exitCode
}

var serving = regexp.MustCompile(`"listen":"([^"]+)"(?:,"admin_listen":"([^"]+)")?`)

// Start runs an instance until the test ends, with the collector set as in Compose.
func (d *Deployment) Start(overrides ...string) *Instance {
	d.t.Helper()
	return d.serve("seckill", append([]string{"GOGC=200"}, overrides...))
}

func (d *Deployment) serve(program string, overrides []string) *Instance {
	d.t.Helper()
	process := d.SpawnProgram(program, overrides, "serve")
	var addresses []string
	servertest.Check(d.t, process.Await(d.t.Context(), func(context.Context) error {
		if addresses = serving.FindStringSubmatch(process.Output()); addresses == nil {
			return errors.New("it has not logged its addresses")
		}
		return nil
	}))
	return NewInstance(d.t, process, "http://"+addresses[1], "http://"+cmp.Or(addresses[2], addresses[1]))
}

// Exec runs SQL behind the service's back.
func (d *Deployment) Exec(statement string, args ...any) {
	d.t.Helper()
	_, err := d.DB.ExecContext(d.t.Context(), statement, args...)
	servertest.Check(d.t, err)
}
