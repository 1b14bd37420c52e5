-- +goose Up
-- The events of one transaction, written in it and deleted once RabbitMQ has them.
-- A row only names orders that have ended and refunds, which never change again.
CREATE TABLE outbox_events (
  id         BIGINT        NOT NULL AUTO_INCREMENT PRIMARY KEY,
  sale       VARBINARY(64) NOT NULL, -- empty for payments that name no sale
  seqs       TEXT          NOT NULL, -- JSON: of orders
  payments   MEDIUMTEXT    NOT NULL, -- JSON: ids of refunds
  replay     BOOLEAN       NOT NULL, -- these wait behind new events
  created_at DATETIME(6)   NOT NULL,
  publish_at DATETIME(6)   NOT NULL, -- when a relay may take it
  KEY by_publish (replay, publish_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
