-- +goose Up
-- One row, which every instance stamps each second. A gap in it was an outage.
CREATE TABLE heartbeat (
  id         TINYINT     NOT NULL PRIMARY KEY,
  beat_at    DATETIME(6) NOT NULL,
  resumed_at DATETIME(6) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
