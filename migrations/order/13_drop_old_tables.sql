-- +goose NO TRANSACTION
-- +goose Up
DROP TABLE IF EXISTS format2_sales, format2_orders, format2_payments, format2_adjustments,
  format2_outbox_timers, format2_outbox_events, format2_heartbeat, format2_prices;
