-- +goose Up
-- What operators changed, each written in the transaction that changed it.
CREATE TABLE changes (
  id      BIGINT        NOT NULL AUTO_INCREMENT PRIMARY KEY,
  made_at DATETIME(6)   NOT NULL,
  action  VARBINARY(32) NOT NULL,
  sale    VARBINARY(64) NOT NULL, -- empty if it concerns none
  content MEDIUMBLOB    NOT NULL, -- JSON
  KEY by_sale (sale)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
