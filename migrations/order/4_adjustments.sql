-- +goose Up
-- Restocks and extensions, by the key that keeps each from running twice.
CREATE TABLE adjustments (
  sale            VARBINARY(64)  NOT NULL,
  idempotency_key VARBINARY(255) NOT NULL,
  sku             VARBINARY(255) NOT NULL,
  quantity        BIGINT         NOT NULL,
  extend_us       BIGINT         NOT NULL,
  PRIMARY KEY (sale, idempotency_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
