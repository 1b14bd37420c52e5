package servers

import (
	"context"
	"fmt"
)

// StartRedis starts a redis-server that keeps nothing on disk.
func StartRedis(ctx context.Context) (*Server, error) {
	return start(ctx, "redis-server", func(ctx context.Context, s *Server, program string) error {
		s.URL = fmt.Sprintf("redis://:%s@%s", s.password, s.Address)
		if err := s.write("redis.conf", "requirepass "+s.password+"\n"); err != nil {
			return err
		}
		if err := s.spawn(nil, program, s.path("redis.conf"),
			"--bind", "127.0.0.1", "--port", s.port, "--dir", s.dir, "--save", ""); err != nil {
			return err
		}
		return s.Await(ctx, listening(s.Address))
	})
}
