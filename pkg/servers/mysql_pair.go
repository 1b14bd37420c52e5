package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// MySQLPair is a primary and a semi-synchronous replica, in that order: the primary
// acknowledges no commit that the replica does not have. Its URL is the primary's DSN.
type MySQLPair struct {
	Cluster
	mariaDB bool
}

// StartMySQLPair returns once commits wait for the replica.
func StartMySQLPair(ctx context.Context) (*MySQLPair, error) {
	c := &MySQLPair{Cluster: Cluster{Nodes: make([]*Server, 2)}}
	return c, c.orStop(c.form(ctx))
}

// dialect turns MySQL's words into MariaDB's, if that is what runs.
func (c *MySQLPair) dialect(text string) string {
	if !c.mariaDB {
		return text
	}
	// With GTIDs, MariaDB would discard what it has received when the replica is started again.
	return strings.NewReplacer("REPLICATION SOURCE", "MASTER",
		"SOURCE", "MASTER", "source", "master", "replica", "slave",
		"GET_SOURCE_PUBLIC_KEY = 1", "MASTER_USE_GTID = no").Replace(text)
}

func (c *MySQLPair) form(ctx context.Context) (err error) {
	if c.mariaDB, err = isMariaDB(ctx); err != nil {
		return err
	}
	password := rand.Text()
	var starting errgroup.Group
	for i, options := range []string{
		// By default the primary stops waiting after 10 s, and MariaDB shows a commit before the replica has it.
		"--plugin-load-add=semisync_source.so --rpl-semi-sync-source-enabled=ON " +
			"--rpl-semi-sync-source-timeout=86400000 --rpl-semi-sync-source-wait-point=AFTER_SYNC",
		"--plugin-load-add=semisync_replica.so --rpl-semi-sync-replica-enabled=ON",
	} {
		args := strings.Fields(c.dialect(options))
		if c.mariaDB { // which has semi-sync built in
			args = args[1:]
		}
		starting.Go(func() (err error) {
			c.Nodes[i], err = startMySQL(ctx, password,
				append(args, fmt.Sprint("--server-id=", i+1), "--log-bin=binlog", "--sync-binlog=1")...)
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	primary, replica := c.Nodes[0], c.Nodes[1]
	c.URL = primary.URL
	follow := c.dialect("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', " +
		"SOURCE_PORT = %s, SOURCE_USER = 'root', SOURCE_PASSWORD = '%s', GET_SOURCE_PUBLIC_KEY = 1")
	for _, statement := range []string{
		"SET GLOBAL read_only = ON", fmt.Sprintf(follow, primary.port, password), "START REPLICA",
	} {
		if err := replica.sql(ctx, statement); err != nil {
			return err
		}
	}
	return primary.Await(ctx, func(ctx context.Context) error {
		var name, clients string
		err := primary.sql(ctx, c.dialect("SHOW STATUS LIKE 'Rpl_semi_sync_source_clients'"), &name, &clients)
		if clients != "1" {
			return errors.Join(errors.New("the replica has not connected"), err)
		}
		return nil
	})
}

// FailOver kills the primary, lets the replica apply all that it has received, and makes it writable.
func (c *MySQLPair) FailOver(ctx context.Context) error {
	primary, replica := c.Nodes[0], c.Nodes[1]
	primary.Kill()
	// An applier that was idle may not have woken to the last commits. A new one is idle only after them.
	for _, statement := range []string{"STOP REPLICA", "START REPLICA SQL_THREAD"} {
		if err := replica.sql(ctx, statement); err != nil {
			return err
		}
	}
	if err := replica.Await(ctx, func(ctx context.Context) error {
		var idle int
		if err := replica.sql(ctx, "SELECT COUNT(*) FROM information_schema.processlist "+
			"WHERE state LIKE '%has read all relay log%'", &idle); idle == 0 {
			return errors.Join(errors.New("the replica has not caught up"), err)
		}
		return nil
	}); err != nil {
		return err
	}
	// Stopping waits for the transactions that its workers have in hand.
	if err := replica.sql(ctx, "STOP REPLICA"); err != nil {
		return err
	}
	return replica.sql(ctx, "SET GLOBAL read_only = OFF")
}
