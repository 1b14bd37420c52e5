-- +goose Up
-- The key is what makes one shipment of a paid order, however often its event comes.
CREATE TABLE shipments (
  order_id      VARBINARY(255) NOT NULL PRIMARY KEY,
  sale          VARBINARY(64)  NOT NULL,
  quantity      INT            NOT NULL,
  event         BLOB           NOT NULL, -- JSON: order.paid, as it first came
  created_at    DATETIME(6)    NOT NULL,
  delivery      ENUM('pending', 'delivered', 'parked', 'withheld') NOT NULL,
  deliver_at    DATETIME(6), -- when a courier may take it; NULL unless pending
  failures      INT            NOT NULL DEFAULT 0,
  failing_since DATETIME(6),
  last_failure  VARBINARY(255) NOT NULL DEFAULT '',
  KEY by_sale (sale),
  KEY by_delivery (deliver_at, quantity) -- with quantity, so that a metric can sum it cheaply
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
