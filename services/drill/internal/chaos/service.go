package chaos

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/seckill-go/seckill/pkg/servers"
)

// service is an order instance, or dispatch. It keeps its addresses over restarts.
type service struct {
	*servers.Process
	program, log string
	// listeners are the settings, less SECKILL_, that take its addresses.
	listeners, addresses []string
	env                  []string
}

// findProgram looks beside this program, and then on PATH.
func findProgram(name string) (string, error) {
	self, _ := os.Executable()
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is neither beside this program nor on PATH; `make build` builds all three", name)
}

// install gives the service its addresses, migrates, and starts it.
func (s *service) install(ctx context.Context, env []string) (err error) {
	s.env = slices.Clone(env)
	for _, setting := range s.listeners {
		port, err := servers.FreePort()
		if err != nil {
			return err
		}
		s.addresses = append(s.addresses, "127.0.0.1:"+port)
		s.env = append(s.env, "SECKILL_"+setting+"=127.0.0.1:"+port)
	}
	if err := s.spawn("migrate"); err != nil {
		return err
	}
	if err := s.Succeed(ctx); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *service) spawn(command string) error {
	process, err := servers.Spawn(s.log, s.env, s.program, command)
	if err == nil {
		s.Process = process
	}
	return err
}

// start tries again if the service exits, as a supervisor would: it does not start without MySQL.
func (s *service) start(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		s.kill()
		if err := s.spawn("serve"); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, s.Await(ctx, func(ctx context.Context) error {
			_, err := s.get(ctx, "/readyz")
			return err
		})
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/2)), backoff.WithMaxElapsedTime(recoveryTimeout))
	return err
}

// stop asks the service to stop, and fails unless it does so cleanly.
func (s *service) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	if err := s.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return s.Succeed(ctx)
}

func (s *service) kill() {
	if s.Process != nil {
		s.Kill()
	}
}

// admin is the address that has the admin API and /metrics.
func (s *service) admin() string { return s.addresses[len(s.addresses)-1] }

func (s *service) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.admin()+path, nil)
	if err != nil {
		return "", err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s gave %s", path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

var transport = &http.Transport{ResponseHeaderTimeout: 6 * time.Second}

// balancer sends admin calls to one order instance, and to the next when that fails.
type balancer struct {
	instances []*service
	current   atomic.Int64
}

func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	current := b.current.Load()
	request = request.Clone(request.Context())
	request.URL.Host = b.instances[current].admin()
	response, err := transport.RoundTrip(request)
	if err != nil {
		b.avoid(int(current))
	}
	return response, err
}

func (b *balancer) avoid(instance int) {
	b.current.CompareAndSwap(int64(instance), int64((instance+1)%len(b.instances)))
}
