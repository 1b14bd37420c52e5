-- +goose Up
-- A sale is one row, stock included: one lock, one read and one write a batch,
-- however many items it has. Its JSON has the names of the admin API.
-- In all tables, times are UTC, and ids are VARBINARY so that they compare byte for byte.
CREATE TABLE sales (
  id           VARBINARY(64) NOT NULL PRIMARY KEY,
  currency     VARBINARY(3)  NOT NULL,
  drill        BOOLEAN       NOT NULL,
  terms        TEXT          NOT NULL, -- JSON: all that PATCH can change
  items        MEDIUMTEXT    NOT NULL, -- JSON: sku, name, price, stock, available, held, sold
  version      BIGINT        NOT NULL,
  last_seq     BIGINT        NOT NULL,
  extension_us BIGINT        NOT NULL,
  created_at   DATETIME(6)   NOT NULL,
  KEY by_creation (created_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
