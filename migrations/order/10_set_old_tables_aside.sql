-- +goose NO TRANSACTION
-- +goose Up
-- Migrations 10 to 13 move every row into new tables. From this one on, an older
-- instance finds none of the tables or columns that it names, and so answers 503.
-- RENAME has no IF EXISTS, so it is skipped by hand if a run that was killed got past it.
SET @rename = IF(
  NOT EXISTS(SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'sales')
    AND EXISTS(SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'format2_sales'),
  'DO 0',
  'RENAME TABLE sales TO format2_sales, orders TO format2_orders, payments TO format2_payments,
    adjustments TO format2_adjustments, outbox_timers TO format2_outbox_timers,
    outbox_events TO format2_outbox_events, heartbeat TO format2_heartbeat');
PREPARE rename_tables FROM @rename;
EXECUTE rename_tables;
