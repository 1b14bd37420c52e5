-- +goose Up
-- Kept cheap to append to: rows arrive in key order, and there is one other index.
CREATE TABLE orders (
  sale            VARBINARY(64)  NOT NULL,
  seq             BIGINT         NOT NULL,
  nonce           BINARY(8)      NOT NULL,
  buyer           VARBINARY(255) NOT NULL,
  idempotency_key VARBINARY(255) NOT NULL, -- empty if there was none
  sku             VARBINARY(255) NOT NULL,
  quantity        INT            NOT NULL,
  amount          BIGINT         NOT NULL,
  status          ENUM('pending', 'paid', 'cancelled', 'expired') NOT NULL,
  created_at      DATETIME(6)    NOT NULL,
  expires_at      DATETIME(6)    NOT NULL, -- while pending, add sales.extension_us
  grace_us        BIGINT         NOT NULL,
  buyer_limit     INT            NOT NULL,
  payment_id      VARBINARY(255) NOT NULL DEFAULT '',
  ended_at        DATETIME(6), -- NULL while pending, and on a free order, which was paid when created
  version         BIGINT         NOT NULL, -- the sale's, when it ended; 0 while pending
  metadata        VARBINARY(4096), -- JSON
  PRIMARY KEY (sale, seq),
  KEY by_buyer (sale, buyer)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
