-- +goose Up
-- One timer for each batch of orders, written with them and deleted once none is pending.
CREATE TABLE outbox_timers (
  sale       VARBINARY(64) NOT NULL,
  first_seq  BIGINT        NOT NULL,
  last_seq   BIGINT        NOT NULL,
  due_at     DATETIME(6)   NOT NULL,
  armed_at   DATETIME(6)   NOT NULL,
  publish_at DATETIME(6), -- when a relay may take it; NULL once RabbitMQ has it
  PRIMARY KEY (sale, first_seq),
  KEY by_due (due_at),
  KEY by_publish (publish_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
