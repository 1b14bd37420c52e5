package servers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 90 * time.Second
	pollInterval = 20 * time.Millisecond
)

// withWatcher runs its arguments beside a watcher that kills the process group
// when standard input closes, so that nothing outlives us even after a kill -9.
const withWatcher = `exec 3<&0; (trap '' HUP; read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-`

// Process is a child in a process group of its own, which ends when we do.
type Process struct {
	name   string
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Spawn starts a program with extra environment variables. Its output goes to the file log.
func Spawn(log string, env []string, program string, args ...string) (*Process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command("sh", append([]string{"-c", withWatcher, "sh", program}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // Wait closes it, which ends the watcher
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{name: program, cmd: cmd, log: log, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait below reports the exit code
		close(p.exited)
	}()
	return p, nil
}

// PID is the id of the process, and of its group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Freeze stops the group with SIGSTOP: its sockets stay open and say nothing.
// It waits for the process to stop, since its threads run on for a moment after the signal.
func (p *Process) Freeze() {
	p.signalGroup(syscall.SIGSTOP)
	// Bounded, because a process that was frozen already is not reported again.
	for giveUp := time.Now().Add(2 * time.Second); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		stopped, err := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED|syscall.WNOHANG, nil)
		if stopped != 0 || err != nil {
			return
		}
	}
}

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.signalGroup(syscall.SIGCONT) }

// Kill ends the group with SIGKILL and waits for the process.
func (p *Process) Kill() {
	p.signalGroup(syscall.SIGKILL)
	<-p.exited
}

// Signal signals the process alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Wait returns the exit code, or -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", p.name, ctx.Err())
	}
}

// Succeed waits for the process, and fails unless its exit code is 0.
func (p *Process) Succeed(ctx context.Context) error {
	code, err := p.Wait(ctx)
	if code != 0 {
		return p.failure()
	}
	return err
}

// Output is all that the process has printed.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// Await polls ready until it succeeds. It fails if the process exits first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.failure()
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w: %w", p.name, ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) failure() error {
	lines := strings.Split(strings.TrimSpace(p.Output()), "\n")
	return fmt.Errorf("%s exited: %s", p.name, strings.Join(lines[max(0, len(lines)-8):], " | "))
}

func (p *Process) signalGroup(signal syscall.Signal) {
	select {
	case <-p.exited: // its id may be someone else's by now
	default:
		_ = syscall.Kill(-p.PID(), signal)
	}
}

// FreePort returns a loopback port that is free now. It lies below the range
// that kernels give to outgoing connections, which could take it meanwhile.
func FreePort() (string, error) {
	var err error
	for range 100 {
		port := strconv.Itoa(10000 + rand.IntN(22000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func loopback(port string) string { return "127.0.0.1:" + port }

// listening is a readiness check for a server that opens its port last.
func listening(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
