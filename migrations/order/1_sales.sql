-- +goose Up
-- A sale's row is the lock that every change to the sale takes.
-- In all tables, times are UTC, and ids are VARBINARY so that they compare byte for byte.
CREATE TABLE sales (
  id                VARBINARY(64) NOT NULL PRIMARY KEY,
  name              VARCHAR(255)  NOT NULL,
  currency          VARBINARY(3)  NOT NULL,
  drill             BOOLEAN       NOT NULL,
  starts_at         DATETIME(6)   NOT NULL,
  ends_at           DATETIME(6),
  paused            BOOLEAN       NOT NULL,
  payment_window_us BIGINT        NOT NULL,
  payment_grace_us  BIGINT        NOT NULL,
  per_buyer_limit   INT           NOT NULL,
  max_lapsed_orders INT           NOT NULL,
  limits            VARCHAR(4000) NOT NULL, -- JSON
  version           BIGINT        NOT NULL,
  last_seq          BIGINT        NOT NULL,
  extension_us      BIGINT        NOT NULL,
  created_at        DATETIME(6)   NOT NULL,
  KEY by_creation (created_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
