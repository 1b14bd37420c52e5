package checkup

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/migrations"
)

// variables are MySQL's settings and its status, by name in lower case.
type variables map[string]string

// get reads a name under both its spellings: MySQL 8 says source and replica, MariaDB master and slave.
func (v variables) get(name string) string {
	return cmp.Or(v[name], v[strings.NewReplacer("source", "master", "replica", "slave").Replace(name)])
}

func (v variables) number(name string) float64 {
	n, _ := strconv.ParseFloat(v.get(name), 64)
	return n
}

// MySQL checks the record of truth.
func MySQL(ctx context.Context, db *database.DB) (r Report) {
	v := variables{}
	var t database.Trip
	for _, statement := range []string{"SHOW GLOBAL VARIABLES", "SHOW GLOBAL STATUS"} {
		t.Query(func(rows *sql.Rows) error {
			var name, value sql.NullString
			err := rows.Scan(&name, &value)
			v[strings.ToLower(name.String)] = value.String
			return err
		}, statement)
	}
	// Without the PROCESS privilege this sees no replica.
	t.Query(func(rows *sql.Rows) error {
		var replicas string
		err := rows.Scan(&replicas)
		v["binlog_readers"] = replicas
		return err
	}, `SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'`)
	err := t.Run(ctx, db)
	if err == nil {
		r.judgeMySQL(v)
		err = r.timing("MySQL", "Sales run by MySQL's clock, but tokens and payment notices are checked by this one.",
			func() (now time.Time, err error) {
				err = db.QueryRowContext(ctx, "SELECT NOW(6)").Scan(&now)
				return now, err
			})
	}
	if err != nil {
		r.add(Fail, "MySQL", "It cannot be used, so nothing can be sold: %v. See SECKILL_MYSQL_DSN.", err)
	} else if err := migrations.Order.Check(ctx, db.DB); err != nil {
		r.add(Fail, "MySQL schema", "`seckill serve` will not start, because %v.", err)
	} else {
		r.add(OK, "MySQL schema", "Up to date.")
	}
	return r
}

func (r *Report) judgeMySQL(v variables) {
	if strings.Contains(v["version"], "MariaDB") {
		r.version("MySQL", v["version"], 10, 11)
	} else {
		r.version("MySQL", v["version"], 8, 4)
	}
	binlog := v["log_bin"] == "ON"
	if v["read_only"] == "ON" {
		r.add(Fail, "MySQL role", "read_only is ON. Point SECKILL_MYSQL_DSN at the primary.")
	}
	if binlog && v["binlog_format"] == "STATEMENT" {
		r.add(Fail, "MySQL binary log",
			"binlog_format is STATEMENT, under which READ COMMITTED cannot write. Set it to ROW.")
	}

	before := len(*r)
	if flush := v["innodb_flush_log_at_trx_commit"]; flush != "1" && flush != "3" { // MariaDB's 3 syncs twice
		r.add(Fail, "MySQL durability", "innodb_flush_log_at_trx_commit is %s, "+
			"so a crash can lose orders that buyers were told of (P2). Set it to 1.", flush)
	}
	if binlog && v["sync_binlog"] != "1" {
		r.add(Fail, "MySQL durability", "sync_binlog is %s, "+
			"so a power cut can lose orders that buyers were told of (P2). Set it to 1.", v["sync_binlog"])
	}
	if v["innodb_doublewrite"] == "OFF" {
		r.add(Warn, "MySQL durability",
			"innodb_doublewrite is OFF, which is safe only on storage that writes pages atomically.")
	}
	if len(*r) == before {
		r.add(OK, "MySQL durability", "Each commit is synced to disk.")
	}
	r.judgeReplication(v)

	const perInstance, roomyPool = 2 * database.PoolSize, 512 << 20
	if free := v.number("max_connections") - v.number("threads_connected"); free < 2*perInstance {
		r.add(Warn, "MySQL connections",
			"Only %.0f of max_connections are free, and each instance may open %d. Raise it.", free, perInstance)
	}
	if pool := v.number("innodb_buffer_pool_size"); pool < roomyPool {
		r.add(Warn, "MySQL memory", "innodb_buffer_pool_size is %.0f MiB, "+
			"which a few hundred thousand orders outgrow. For larger sales, raise it to 512 MiB or more.", pool/(1<<20))
	}
}

func (r *Report) judgeReplication(v variables) {
	const (
		check = "MySQL replication"
		loses = "so a failover can lose orders that buyers were told of (P2)."
		day   = 24 * time.Hour
	)
	timeout := v.number("rpl_semi_sync_source_timeout") / 1000
	switch semiSync := v.get("rpl_semi_sync_source_enabled") == "ON"; {
	case v["group_replication_group_name"] != "":
		r.add(OK, check, "Group replication.")
	case semiSync && v.get("rpl_semi_sync_source_status") != "ON":
		r.add(Fail, check, "Semi-synchronous replication has fallen back to asynchronous, %s Bring a replica back.",
			loses)
	case semiSync && timeout < day.Seconds():
		r.add(Fail, check, "Semi-synchronous replication falls back to asynchronous after %v s, "+
			"%s Set rpl_semi_sync_source_timeout to 4294967295.", timeout, loses)
	case semiSync && v.get("rpl_semi_sync_source_wait_no_replica") == "OFF":
		r.add(Fail, check, "Semi-synchronous replication falls back to asynchronous when no replica is connected, "+
			"%s Set rpl_semi_sync_source_wait_no_replica to ON.", loses)
	case semiSync && v.get("rpl_semi_sync_source_wait_point") != "AFTER_SYNC":
		r.add(Fail, check, "A retry can see an order before a replica has it, "+
			"%s Set rpl_semi_sync_source_wait_point to AFTER_SYNC.", loses)
	case semiSync:
		r.add(OK, check, "Semi-synchronous, and it does not fall back.")
	case v.number("binlog_readers") > 0:
		r.add(Warn, check, "Its replicas are asynchronous, %s Never promote one, or make them semi-synchronous.", loses)
	default:
		r.add(OK, check, "No replica is in sight, so orders are as safe as this server's disk.")
	}
}
