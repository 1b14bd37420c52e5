// Command textbook sells one item in one of the five usual ways, behind the same
// request as seckill's, so that the benchmarks can compare them. Each allows one
// order a buyer, and answers a repeat with 200.
//
//	textbook for-update|version|redis-lock|watch|lua-queue STOCK
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/golang-jwt/jwt/v5"
	"github.com/redis/go-redis/v9"
)

var (
	errSoldOut = errors.New("sold out")
	errRepeat  = errors.New("this buyer has an order")

	db        *sql.DB
	cache     *redis.Client
	namespace = os.Getenv("SECKILL_NAMESPACE")
)

// A way places one order. contenders is how many it is given at once: the ways
// that retry on a conflict only waste work with more.
type way struct {
	buy        func(ctx context.Context, buyer string) error
	contenders int
}

var ways = map[string]way{
	"for-update": {buyForUpdate, 8},
	"version":    {buyByVersion, 4},
	"redis-lock": {buyUnderLock, 4},
	"watch":      {buyWatching, 64},
	"lua-queue":  {buyQueued, 1024},
}

func main() {
	chosen := ways[os.Args[1]]
	db = must(sql.Open("mysql", os.Getenv("SECKILL_MYSQL_DSN")+"?interpolateParams=true"))
	db.SetMaxOpenConns(64)
	db.SetMaxIdleConns(64)
	cache = redis.NewClient(must(redis.ParseURL(os.Getenv("SECKILL_REDIS_URL") + "?pool_size=64")))
	must(db.Exec(
		`CREATE TABLE IF NOT EXISTS item (id INT PRIMARY KEY, stock BIGINT, available BIGINT, version BIGINT)`))
	must(db.Exec(`CREATE TABLE IF NOT EXISTS orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, ` +
		`buyer VARBINARY(255) NOT NULL UNIQUE, created_at DATETIME(6))`))
	must(db.Exec(`INSERT IGNORE INTO item VALUES (1, ?, ?, 0)`, os.Args[2], os.Args[2]))
	if os.Args[1] == "lua-queue" {
		startQueue()
	}

	key, turns := []byte(os.Getenv("SECKILL_JWT_SECRET")), make(chan struct{}, chosen.contenders)
	http.HandleFunc("POST /v1/sales/{sale}/orders", func(w http.ResponseWriter, r *http.Request) {
		var (
			claims   jwt.RegisteredClaims
			purchase struct{ SKU string }
		)
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
			&claims, func(*jwt.Token) (any, error) { return key, nil })
		if err = errors.Join(err, json.NewDecoder(r.Body).Decode(&purchase)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		turns <- struct{}{}
		err = chosen.buy(context.Background(), claims.Subject)
		<-turns
		switch {
		case err == nil:
			w.WriteHeader(http.StatusCreated)
		case errors.Is(err, errSoldOut):
			w.WriteHeader(http.StatusConflict)
		case !errors.Is(err, errRepeat):
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, `{"buyer":%q}`, claims.Subject)
	})
	log.Fatal(http.ListenAndServe(os.Getenv("SECKILL_LISTEN"), nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func insertOrder(
	ctx context.Context, exec func(context.Context, string, ...any) (sql.Result, error), buyer string,
) error {
	_, err := exec(ctx, `INSERT INTO orders (buyer, created_at) VALUES (?, NOW(6))`, buyer)
	if errors.Is(err, &mysql.MySQLError{Number: 1062}) {
		return errRepeat
	}
	return err
}
