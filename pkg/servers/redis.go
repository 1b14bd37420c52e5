package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"

	"github.com/redis/go-redis/v9"
)

// StartRedis starts a redis-server that keeps nothing on disk.
func StartRedis(ctx context.Context) (*Server, error) { return startRedis(ctx, rand.Text()) }

func startRedis(ctx context.Context, password string, args ...string) (*Server, error) {
	return start(ctx, "redis-server", password, func(ctx context.Context, s *Server) error {
		s.URL = fmt.Sprintf("redis://:%s@%s", password, s.Address)
		if err := s.write("redis.conf", "requirepass "+password+"\nmasterauth "+password+"\n"); err != nil {
			return err
		}
		if err := s.spawn(nil, s.program, append([]string{
			s.path("redis.conf"), "--bind", "127.0.0.1", "--port", s.port,
			"--dir", s.dir, "--save", "", "--repl-diskless-sync-delay", "0",
		}, args...)...); err != nil {
			return err
		}
		return s.Await(ctx, listening(s.Address))
	})
}

// Redis runs a command on a Redis or a Sentinel.
func (s *Server) Redis(ctx context.Context, command ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{Addr: s.Address, Password: s.password, Protocol: 2, MaxRetries: -1})
	defer client.Close()
	return client.Do(ctx, command...)
}

// awaitReply repeats a command until its reply, as text, matches pattern.
func (s *Server) awaitReply(ctx context.Context, pattern string, command ...any) error {
	wanted := regexp.MustCompile(pattern)
	return s.Await(ctx, func(ctx context.Context) error {
		if reply, err := s.Redis(ctx, command...).Result(); !wanted.MatchString(fmt.Sprint(reply)) {
			return errors.Join(fmt.Errorf("%v does not show %s", command, pattern), err)
		}
		return nil
	})
}
