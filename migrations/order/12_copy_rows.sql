-- +goose Up
-- One transaction, which also records this version: a run that is killed has copied nothing.
-- A sale whose items are not JSON is copied as it is, and stays as unreadable as it was.
INSERT INTO sales (id, currency, drill, terms_stamp, version, last_seq, last_nonce, extension_us, held, sold)
SELECT s.id, s.currency, s.drill, FLOOR(RAND() * 1e18), s.version, s.last_seq, COALESCE(o.nonce, ''), s.extension_us,
  COALESCE(JSON_EXTRACT(IF(JSON_VALID(s.items), s.items, NULL), '$[*].held'), '[]'),
  COALESCE(JSON_EXTRACT(IF(JSON_VALID(s.items), s.items, NULL), '$[*].sold'), '[]')
FROM format2_sales s LEFT JOIN format2_orders o ON o.sale = s.id AND o.seq = s.last_seq
ORDER BY s.created_at, s.id;

-- An older dump that was loaded over a migrated database leaves this table behind.
DELETE FROM sale_terms;

-- The pattern cannot match inside a name, where every quote is escaped.
INSERT INTO sale_terms (sale_number, terms, items, created_at)
SELECT s.number, f.terms, REGEXP_REPLACE(f.items, ',"(available|held|sold)":-?[0-9]+', ''), f.created_at
FROM format2_sales f JOIN sales s ON s.id = f.id;

INSERT IGNORE INTO format2_prices (sale_number, sku, price)
SELECT t.sale_number, item.sku, item.price
FROM sale_terms t, JSON_TABLE(IF(JSON_VALID(t.items), t.items, '[]'), '$[*]' COLUMNS (
  sku VARCHAR(255) CHARACTER SET utf8mb4 PATH '$.sku', price BIGINT PATH '$.price')) item;

-- No price could change before this, so the item's is the order's. A free order was paid when it was placed.
INSERT INTO orders (sale_number, seq, nonce, buyer, idempotency_key, sku, quantity, unit_price, amount, status,
  created_at, expires_at, grace_us, buyer_limit, metadata, ended_at, ended_by, version, payment_id)
SELECT s.number, o.seq, o.nonce, o.buyer, o.idempotency_key, o.sku, o.quantity,
  COALESCE(p.price, o.amount DIV GREATEST(o.quantity, 1)), o.amount, o.status,
  o.created_at, o.expires_at, o.grace_us, o.buyer_limit, o.metadata,
  IF(o.status = 'paid' AND o.amount = 0, o.created_at, o.ended_at),
  CASE
    WHEN o.status = 'pending' THEN ''
    WHEN o.status = 'expired' THEN 'timer'
    WHEN o.status = 'paid' AND o.amount > 0 THEN 'payment'
    ELSE 'buyer'
  END,
  o.version, o.payment_id
FROM sales s FORCE INDEX (by_number)
  STRAIGHT_JOIN format2_orders o FORCE INDEX (PRIMARY) ON o.sale = s.id
  LEFT JOIN format2_prices p ON p.sale_number = s.number AND p.sku = o.sku;

-- Only the change log knew that staff had cancelled an order. Its content starts {"id":"<sale>.<seq>.
UPDATE changes c
  STRAIGHT_JOIN sales s ON s.id = c.sale
  STRAIGHT_JOIN orders o ON o.sale_number = s.number AND o.seq =
    IF(c.action = 'order.cancel', CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(c.content, '.', 2), '.', -1) AS SIGNED), NULL)
SET o.ended_by = 'staff'
WHERE c.action = 'order.cancel' AND c.content LIKE '{"id":"%' AND o.status = 'cancelled';

INSERT INTO payments (id, sale_number, order_id, amount, currency, reason, refund, received_at)
SELECT p.id, COALESCE(s.number, 0), p.order_id, p.amount, p.currency, p.reason, p.refund, p.received_at
FROM format2_payments p LEFT JOIN sales s ON s.id = p.sale;

INSERT INTO adjustments (sale_number, idempotency_key, sku, quantity, extend_us)
SELECT s.number, a.idempotency_key, a.sku, a.quantity, a.extend_us
FROM format2_adjustments a JOIN sales s ON s.id = a.sale;

INSERT INTO outbox_timers (sale_number, first_seq, last_seq, due_at, armed_at, publish_at)
SELECT s.number, t.first_seq, t.last_seq, t.due_at, t.armed_at, t.publish_at
FROM format2_outbox_timers t JOIN sales s ON s.id = t.sale;

-- A row named orders that had ended in any way. It becomes a row for each way.
INSERT INTO outbox_events (sale_number, type, seqs, payments, replay, created_at, publish_at)
SELECT o.sale_number, CONCAT('order.', o.status), JSON_ARRAYAGG(o.seq), '[]', e.replay, e.created_at, e.publish_at
FROM format2_outbox_events e
  STRAIGHT_JOIN sales s ON s.id = e.sale
  STRAIGHT_JOIN JSON_TABLE(e.seqs, '$[*]' COLUMNS (seq BIGINT PATH '$')) named
  STRAIGHT_JOIN orders o ON o.sale_number = s.number AND o.seq = named.seq
WHERE o.status <> 'pending'
GROUP BY e.id, e.replay, e.created_at, e.publish_at, o.sale_number, o.status
ORDER BY e.id;

INSERT INTO outbox_events (sale_number, type, seqs, payments, replay, created_at, publish_at)
SELECT COALESCE(s.number, 0), 'payment.refund_due', '[]', e.payments, e.replay, e.created_at, e.publish_at
FROM format2_outbox_events e LEFT JOIN sales s ON s.id = e.sale
WHERE e.payments <> '[]'
ORDER BY e.id;

-- No payment could be taken during the migration, so it is dated as an outage however short it was.
INSERT INTO heartbeat (id, heard_at, resumed_at)
SELECT id, beat_at - INTERVAL 1 MINUTE, resumed_at FROM format2_heartbeat;
