package servers

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"

	"github.com/go-sql-driver/mysql"
)

// StartMySQL starts MySQL or MariaDB, whichever mysqld is, as durable as it
// ships. Its URL is root's DSN for the empty database "seckill".
func StartMySQL(ctx context.Context) (*Server, error) {
	return start(ctx, "mysqld", func(ctx context.Context, s *Server) error {
		s.URL = fmt.Sprintf("root:%s@tcp(%s)/seckill", s.password, s.Address)
		if _, err := os.Stat(s.path("data")); err != nil {
			if err := installMySQL(ctx, s); err != nil {
				return err
			}
		}
		// MariaDB installs several root accounts, all without a password.
		if err := s.write("init.sql", "DELETE FROM mysql.user WHERE user = 'root' AND host <> 'localhost';\n"+
			"FLUSH PRIVILEGES;\n"+
			"ALTER USER root@localhost IDENTIFIED BY '"+s.password+"';\n"+
			"CREATE DATABASE IF NOT EXISTS seckill;\n"); err != nil {
			return err
		}
		if err := spawnMySQL(s, s.program,
			"--bind-address=127.0.0.1", "--port="+s.port, "--init-file="+s.path("init.sql"), "--max-connections=1000",
			"--socket=s.sock",    // relative, because a long path aborts the server
			"--loose-mysqlx=OFF", // it would listen on every interface
		); err != nil {
			return err
		}
		return awaitMySQL(ctx, s)
	})
}

func installMySQL(ctx context.Context, s *Server) error {
	version, err := exec.CommandContext(ctx, s.program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", s.program, err)
	}
	installer, args := s.program, []string{"--initialize-insecure"}
	if bytes.Contains(version, []byte("MariaDB")) {
		installer, args = "mariadb-install-db", []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	if err := spawnMySQL(s, installer, args...); err != nil {
		return err
	}
	code, err := s.Wait(ctx)
	if code != 0 {
		return s.failure()
	}
	return err
}

func spawnMySQL(s *Server, program string, args ...string) error {
	common := []string{"--no-defaults", "--datadir=" + s.path("data")}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	// Servers that share a temporary folder delete each other's files at start.
	return s.spawn([]string{"TMPDIR=" + s.dir}, program, append(common, args...)...)
}

func awaitMySQL(ctx context.Context, s *Server) error {
	config, err := mysql.ParseDSN(s.URL)
	if err != nil {
		return err
	}
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	return s.Await(ctx, db.PingContext)
}
