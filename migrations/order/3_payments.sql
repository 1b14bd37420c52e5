-- +goose Up
CREATE TABLE payments (
  id          VARBINARY(255) NOT NULL PRIMARY KEY,
  sale        VARBINARY(64)  NOT NULL, -- empty if the order id names no sale
  order_id    VARBINARY(255) NOT NULL,
  amount      BIGINT         NOT NULL,
  currency    VARBINARY(16)  NOT NULL,
  reason      VARBINARY(32)  NOT NULL, -- for a refund; empty if it paid its order
  refund      ENUM('none', 'due', 'done') NOT NULL,
  received_at DATETIME(6)    NOT NULL,
  KEY by_refund (refund, sale)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
