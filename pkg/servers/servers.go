// Package servers starts private Redis, MySQL and RabbitMQ servers for demos,
// tests and drills, and can break them in the ways that real ones break.
//
// Each server comes from PATH, listens on a free loopback port behind a
// generated password, keeps its data in a temporary folder, and ends when the
// program that started it does. It works as root and as an ordinary user.
package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Server is one running server. Freeze, Thaw and Kill come from its Process.
type Server struct {
	*Process
	// Address is its host and port.
	Address string
	// URL is what its Go client takes: a URL or, for MySQL, a DSN.
	URL string

	program, dir, port, password string
	launch                       launcher
	children                     []*Process
	env                          []string // of the last child
}

// A launcher starts a server's processes on whatever its folder holds, and waits until they serve.
type launcher func(ctx context.Context, s *Server) error

// Stop kills the server and deletes its data.
func (s *Server) Stop() {
	s.killChildren()
	_ = os.RemoveAll(s.dir) // a temporary folder; nobody could act on a failure
}

// Restart kills the server if it is running, and starts it again with the same
// address, password and data. Redis has the data of its last SAVE, if any.
func (s *Server) Restart(ctx context.Context) error {
	s.killChildren()
	return s.launch(ctx, s)
}

// Wipe is Restart with no data.
func (s *Server) Wipe(ctx context.Context) error {
	s.killChildren()
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		err = errors.Join(err, os.RemoveAll(s.path(file.Name())))
	}
	if err != nil {
		return err
	}
	return s.launch(ctx, s)
}

func (s *Server) killChildren() {
	for _, child := range slices.Backward(s.children) {
		child.Kill()
	}
	s.children = nil
}

// start gives a new server its folder and port, and lets launch do the rest.
func start(ctx context.Context, program, password string, launch launcher) (*Server, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH: install it, or run this through deploy/servers.sh", program)
	}
	s := &Server{program: path, password: password, launch: launch}
	if s.port, err = FreePort(); err != nil {
		return nil, err
	}
	s.Address = loopback(s.port)
	if s.dir, err = os.MkdirTemp("", "seckill-"+program+"-"); err != nil {
		return nil, err
	}
	if err := launch(ctx, s); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// spawn starts a child, which becomes the server's Process.
func (s *Server) spawn(env []string, program string, args ...string) error {
	child, err := Spawn(s.path(filepath.Base(program)+".log"), env, program, args...)
	if err != nil {
		return err
	}
	s.Process, s.env, s.children = child, env, append(s.children, child)
	return nil
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// write saves a settings file. Passwords go in files because arguments show in ps.
func (s *Server) write(name, content string) error {
	return os.WriteFile(s.path(name), []byte(content), 0o600)
}

// Cluster is several servers that stand in for one.
type Cluster struct {
	Nodes []*Server
	// URL is what the services take to reach it.
	URL string

	// helpers are its processes other than Nodes.
	helpers []*Server
}

// Stop stops every node.
func (c *Cluster) Stop() {
	for _, node := range slices.Concat(c.Nodes, c.helpers) {
		if node != nil {
			node.Stop()
		}
	}
}

// orStop stops a cluster that failed to form.
func (c *Cluster) orStop(err error) error {
	if err != nil {
		c.Stop()
	}
	return err
}

// Set is one server of each kind.
type Set struct{ Redis, MySQL, RabbitMQ *Server }

// StartAll starts the three servers side by side.
func StartAll(ctx context.Context) (*Set, error) { return startAll(ctx, nil, nil, nil) }

// startAll takes more settings for each server.
func startAll(ctx context.Context, redis, mysql, rabbitMQ []string) (*Set, error) {
	set := new(Set)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { set.Redis, err = startRedis(ctx, rand.Text(), redis...); return err })
	group.Go(func() (err error) { set.MySQL, err = startMySQL(ctx, rand.Text(), mysql...); return err })
	group.Go(func() (err error) { set.RabbitMQ, err = startRabbitMQ(ctx, rabbitMQ...); return err })
	if err := group.Wait(); err != nil {
		set.Stop()
		return nil, err
	}
	return set, nil
}

// Stop stops the servers that were started.
func (set *Set) Stop() {
	for _, s := range []*Server{set.Redis, set.MySQL, set.RabbitMQ} {
		if s != nil {
			s.Stop()
		}
	}
}
