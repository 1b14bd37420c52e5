package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// StartRabbitMQ starts one RabbitMQ node.
func StartRabbitMQ(ctx context.Context) (*Server, error) { return startRabbitMQ(ctx) }

func startRabbitMQ(ctx context.Context, settings ...string) (*Server, error) {
	return start(ctx, "rabbitmq-server", rand.Text(), func(ctx context.Context, s *Server) error {
		epmdPort, err := FreePort()
		if err != nil {
			return err
		}
		if err := launchEPMD(ctx, s, epmdPort); err != nil {
			return err
		}
		return launchRabbitMQ(ctx, s, "seckill@localhost", epmdPort, settings...)
	})
}

// StartRabbitMQCluster starts three nodes as one cluster. Its URL is theirs, with commas between.
func StartRabbitMQCluster(ctx context.Context) (*Cluster, error) {
	c := new(Cluster)
	return c, c.orStop(formRabbitMQCluster(ctx, c))
}

func formRabbitMQCluster(ctx context.Context, c *Cluster) error {
	epmd, err := start(ctx, "epmd", "", func(ctx context.Context, s *Server) error {
		return launchEPMD(ctx, s, s.port)
	})
	if err != nil {
		return err
	}
	c.helpers = append(c.helpers, epmd)
	password, urls := rand.Text(), []string{}
	for _, name := range []string{"a@localhost", "b@localhost", "c@localhost"} {
		node, err := start(ctx, "rabbitmq-server", password, func(ctx context.Context, s *Server) error {
			return launchRabbitMQ(ctx, s, name, epmd.port)
		})
		if err != nil {
			return err
		}
		if c.Nodes, urls = append(c.Nodes, node), append(urls, node.URL); len(c.Nodes) == 1 {
			continue
		}
		for _, command := range [][]string{{"stop_app"}, {"join_cluster", "a@localhost"}, {"start_app"}} {
			if err := node.rabbitmqctl(ctx, command...); err != nil {
				return err
			}
		}
	}
	c.URL = strings.Join(urls, ",")
	return nil
}

// launchEPMD starts Erlang's name server. The one that a node would start is a daemon, and would outlive it.
func launchEPMD(ctx context.Context, s *Server, port string) error {
	if err := s.spawn(nil, "epmd", "-port", port, "-address", "127.0.0.1"); err != nil {
		return err
	}
	return s.Await(ctx, listening(loopback(port)))
}

func launchRabbitMQ(ctx context.Context, s *Server, name, epmdPort string, settings ...string) error {
	s.URL = fmt.Sprintf("amqp://seckill:%s@%s/", s.password, s.Address)
	distributionPort, err := FreePort()
	config := fmt.Sprintf("listeners.tcp.1 = %s\ndistribution.listener.interface = 127.0.0.1\n"+
		"default_user = seckill\ndefault_pass = %s\n%s\n", s.Address, s.password, strings.Join(settings, "\n"))
	if err := errors.Join(err, s.write("rabbitmq.conf", config), s.write("plugins", "[]."), s.write("env.conf", ""),
		s.write(".erlang.cookie", s.password)); err != nil {
		return err
	}
	if err := s.spawn([]string{
		"HOME=" + s.dir,
		"ERL_EPMD_PORT=" + epmdPort,
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_NODENAME=" + name,
		"RABBITMQ_DIST_PORT=" + distributionPort,
		"RABBITMQ_CONF_ENV_FILE=" + s.path("env.conf"),
		"RABBITMQ_CONFIG_FILE=" + s.path("rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + s.path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + s.path("data"),
		"RABBITMQ_LOG_BASE=" + s.path("log"),
	}, unwrapped(s.program)); err != nil {
		return err
	}
	return s.Await(ctx, listening(s.Address))
}

// SetMemoryAlarm raises or clears a RabbitMQ node's memory alarm, under which it blocks publishers.
func (s *Server) SetMemoryAlarm(ctx context.Context, on bool) error {
	watermark := "0.4"
	if on {
		watermark = "0"
	}
	return s.rabbitmqctl(ctx, "set_vm_memory_high_watermark", watermark)
}

func (s *Server) rabbitmqctl(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(unwrapped(s.program)), "rabbitmqctl"), args...)
	cmd.Env = append(os.Environ(), s.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("rabbitmqctl %s: %w: %s", args[0], err, output)
	}
	return nil
}

// unwrapped skips the wrapper that packages put on PATH: Debian's runs the
// system's node as the system's user, and refuses ordinary users.
func unwrapped(program string) string {
	if target, err := filepath.EvalSymlinks(program); err == nil && filepath.Base(target) == "rabbitmq-script-wrapper" {
		return filepath.Join(filepath.Dir(target), "rabbitmq-server")
	}
	return program
}
