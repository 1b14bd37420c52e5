-- +goose NO TRANSACTION
-- +goose Up
-- These tables, and `changes` from migration 8, are the schema.
-- Times are UTC, and ids are VARBINARY so that they compare byte for byte.

-- The row that a transaction locks and rewrites. It holds little more than the counters.
CREATE TABLE IF NOT EXISTS sales (
  id           VARBINARY(64) NOT NULL PRIMARY KEY,
  number       BIGINT        NOT NULL AUTO_INCREMENT, -- never reused; the other tables go by it
  currency     VARBINARY(3)  NOT NULL,
  drill        BOOLEAN       NOT NULL,
  terms_stamp  BIGINT        NOT NULL, -- random, and drawn again whenever sale_terms is written
  version      BIGINT        NOT NULL,
  last_seq     BIGINT        NOT NULL,
  last_nonce   BINARY(8)     NOT NULL, -- with last_seq, the id of the newest order
  extension_us BIGINT        NOT NULL,
  held         TEXT          NOT NULL, -- JSON: units of each item, in the order of sale_terms.items
  sold         TEXT          NOT NULL, -- the same
  UNIQUE KEY by_number (number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- What only operators change. It is written under the lock of the sale's row.
CREATE TABLE IF NOT EXISTS sale_terms (
  sale_number BIGINT      NOT NULL PRIMARY KEY,
  terms       TEXT        NOT NULL, -- JSON: see ledger/stored_terms.go
  items       MEDIUMTEXT  NOT NULL, -- JSON: sku, name, price, stock
  created_at  DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Kept cheap to append to: rows arrive in key order, and there is one other index.
CREATE TABLE IF NOT EXISTS orders (
  sale_number     BIGINT         NOT NULL,
  seq             BIGINT         NOT NULL,
  nonce           BINARY(8)      NOT NULL,
  buyer           VARBINARY(255) NOT NULL,
  idempotency_key VARBINARY(255) NOT NULL, -- empty if there was none
  sku             VARBINARY(255) NOT NULL,
  quantity        INT            NOT NULL,
  unit_price      BIGINT         NOT NULL,
  amount          BIGINT         NOT NULL,
  status          ENUM('pending', 'paid', 'cancelled', 'expired') NOT NULL,
  created_at      DATETIME(6)    NOT NULL,
  expires_at      DATETIME(6)    NOT NULL, -- while pending, add sales.extension_us
  grace_us        BIGINT         NOT NULL,
  buyer_limit     INT            NOT NULL,
  metadata        VARBINARY(4096), -- JSON
  -- The rest is set once, when the order leaves pending. A paid order was paid at ended_at.
  ended_at        DATETIME(6),
  ended_by        ENUM('', 'buyer', 'staff', 'payment', 'timer') NOT NULL DEFAULT '',
  version         BIGINT         NOT NULL DEFAULT 0, -- the sale's
  payment_id      VARBINARY(255) NOT NULL DEFAULT '',
  PRIMARY KEY (sale_number, seq),
  KEY by_buyer (sale_number, buyer)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS payments (
  id          VARBINARY(255) NOT NULL PRIMARY KEY,
  sale_number BIGINT         NOT NULL, -- 0 if the order id names no sale
  order_id    VARBINARY(255) NOT NULL,
  amount      BIGINT         NOT NULL,
  currency    VARBINARY(16)  NOT NULL,
  reason      VARBINARY(32)  NOT NULL, -- for a refund; empty if it paid its order
  refund      ENUM('none', 'due', 'done') NOT NULL,
  received_at DATETIME(6)    NOT NULL,
  KEY by_refund (refund, sale_number)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Restocks and extensions, by the key that keeps each from running twice.
CREATE TABLE IF NOT EXISTS adjustments (
  sale_number     BIGINT         NOT NULL,
  idempotency_key VARBINARY(255) NOT NULL,
  sku             VARBINARY(255) NOT NULL,
  quantity        BIGINT         NOT NULL,
  extend_us       BIGINT         NOT NULL,
  PRIMARY KEY (sale_number, idempotency_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- One timer for each batch of orders, written with them and deleted once none is pending.
CREATE TABLE IF NOT EXISTS outbox_timers (
  sale_number BIGINT      NOT NULL,
  first_seq   BIGINT      NOT NULL,
  last_seq    BIGINT      NOT NULL,
  due_at      DATETIME(6) NOT NULL, -- the earliest of its orders' deadlines, with the grace
  armed_at    DATETIME(6) NOT NULL,
  publish_at  DATETIME(6), -- when a relay may take it; NULL once RabbitMQ has it
  PRIMARY KEY (sale_number, first_seq),
  KEY by_due (due_at),
  KEY by_publish (publish_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Events of one type and one transaction, written in it and deleted once RabbitMQ has them.
CREATE TABLE IF NOT EXISTS outbox_events (
  number      BIGINT        NOT NULL AUTO_INCREMENT PRIMARY KEY,
  sale_number BIGINT        NOT NULL, -- 0 for payments that name no sale
  type        VARBINARY(32) NOT NULL,
  seqs        TEXT          NOT NULL, -- JSON: the orders that they tell of
  payments    MEDIUMTEXT    NOT NULL, -- JSON: or the payments
  replay      BOOLEAN       NOT NULL, -- these wait behind new events
  created_at  DATETIME(6)   NOT NULL,
  publish_at  DATETIME(6)   NOT NULL, -- when a relay may take it
  KEY by_publish (replay, publish_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- One row, which every instance stamps each second. A gap in it was an outage.
CREATE TABLE IF NOT EXISTS heartbeat (
  id         TINYINT     NOT NULL PRIMARY KEY,
  heard_at   DATETIME(6) NOT NULL,
  resumed_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

-- Only for migration 12, which looks each order's price up here.
CREATE TABLE IF NOT EXISTS format2_prices (
  sale_number BIGINT         NOT NULL,
  sku         VARBINARY(255) NOT NULL,
  price       BIGINT,
  PRIMARY KEY (sale_number, sku)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
