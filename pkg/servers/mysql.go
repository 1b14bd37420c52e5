package servers

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// StartMySQL starts MySQL or MariaDB, whichever mysqld is, as durable as it
// ships. Its URL is root's DSN for the empty database "seckill".
func StartMySQL(ctx context.Context) (*Server, error) { return startMySQL(ctx, rand.Text()) }

func startMySQL(ctx context.Context, password string, args ...string) (*Server, error) {
	return start(ctx, "mysqld", password, func(ctx context.Context, s *Server) error {
		s.URL = fmt.Sprintf("root:%s@tcp(%s)/seckill", s.password, s.Address)
		if _, err := os.Stat(s.path("data")); err != nil {
			if err := installMySQL(ctx, s); err != nil {
				return err
			}
		}
		// MariaDB installs several root accounts, all without a password.
		if err := s.write("init.sql", "SET sql_log_bin = 0;\n"+ // a replica runs its own
			"DELETE FROM mysql.user WHERE user = 'root' AND host <> 'localhost';\n"+
			"FLUSH PRIVILEGES;\n"+
			"ALTER USER root@localhost IDENTIFIED BY '"+s.password+"';\n"+
			"CREATE DATABASE IF NOT EXISTS seckill;\n"); err != nil {
			return err
		}
		if err := spawnMySQL(s, s.program, append(slices.Clone(args),
			"--bind-address=127.0.0.1", "--port="+s.port, "--init-file="+s.path("init.sql"), "--max-connections=1000",
			"--socket=s.sock",    // relative, because a long path aborts the server
			"--loose-mysqlx=OFF", // it would listen on every interface
		)...); err != nil {
			return err
		}
		return s.Await(ctx, func(ctx context.Context) error { return s.sql(ctx, "SELECT 1") })
	})
}

func installMySQL(ctx context.Context, s *Server) error {
	mariaDB, err := isMariaDB(ctx)
	if err != nil {
		return err
	}
	installer, args := s.program, []string{"--initialize-insecure"}
	if mariaDB {
		installer, args = "mariadb-install-db", []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	if err := spawnMySQL(s, installer, args...); err != nil {
		return err
	}
	return s.Succeed(ctx)
}

func spawnMySQL(s *Server, program string, args ...string) error {
	common := []string{"--no-defaults", "--datadir=" + s.path("data")}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	// Servers that share a temporary folder delete each other's files at start.
	return s.spawn([]string{"TMPDIR=" + s.dir}, program, append(common, args...)...)
}

func isMariaDB(ctx context.Context) (bool, error) {
	version, err := exec.CommandContext(ctx, "mysqld", "--version").Output()
	if err != nil {
		return false, fmt.Errorf("mysqld --version: %w", err)
	}
	return bytes.Contains(version, []byte("MariaDB")), nil
}

// sql runs a statement as root. If into is given, it takes the first row.
func (s *Server) sql(ctx context.Context, statement string, into ...any) error {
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
	if len(into) > 0 {
		return db.QueryRowContext(ctx, statement).Scan(into...)
	}
	_, err = db.ExecContext(ctx, statement)
	return err
}
