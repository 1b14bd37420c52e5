package dispatch

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/gauges"
	"github.com/seckill-go/seckill/internal/web"
)

func (s *Service) api() http.Handler {
	gauges.Watch(registry, serverUp, "mysql", s.readMySQL)
	router := web.NewRouter(registry, "seckill_dispatch", s.db.Ready, s.log)
	mux := router.Mux(web.RequireAdmin(s.adminToken), web.Routes{
		"GET /v1/shipments": s.listShipments,
		web.ProfileRoute:    web.Profile,
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

// listed is a shipment with how its delivery stands.
type listed struct {
	shipment
	CreatedAt   time.Time `json:"created_at"`
	Delivery    string    `json:"delivery"`
	Failures    int       `json:"failures,omitzero"`
	LastFailure string    `json:"last_failure,omitzero"`
}

func (s *Service) listShipments(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "sale")
	if err != nil {
		return err
	}
	var (
		t      database.Trip
		answer struct {
			Shipments  []listed `json:"shipments"`
			NextCursor string   `json:"next_cursor,omitzero"`
		}
	)
	t.Query(func(rows *sql.Rows) (err error) {
		var (
			row   listed
			event []byte
		)
		if err = rows.Scan(&event, &row.CreatedAt, &row.Delivery, &row.Failures, &row.LastFailure); err == nil {
			row.shipment, err = shipmentOf(event)
		}
		answer.Shipments = append(answer.Shipments, row)
		return err
	}, `SELECT event, created_at, delivery, failures, last_failure
		FROM shipments
		WHERE (? OR sale = ?) AND order_id > ?
		ORDER BY order_id
		LIMIT ?`, q.Get("sale") == "", []byte(q.Get("sale")), []byte(q.After.Text), q.Limit+1)
	if err := t.Run(ctx, s.db); err != nil {
		return fmt.Errorf("list shipments: %w", err)
	}
	answer.Shipments, answer.NextCursor = web.CutPage(answer.Shipments, q.Limit, func(row listed) web.Cursor {
		return web.Cursor{Text: row.OrderID}
	})
	return web.WriteJSON(w, http.StatusOK, answer)
}
