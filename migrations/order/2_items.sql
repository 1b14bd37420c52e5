-- +goose Up
CREATE TABLE items (
  sale      VARBINARY(64)  NOT NULL,
  position  SMALLINT       NOT NULL,
  sku       VARBINARY(255) NOT NULL,
  name      VARCHAR(255)   NOT NULL,
  price     BIGINT         NOT NULL,
  stock     BIGINT         NOT NULL,
  available BIGINT         NOT NULL,
  held      BIGINT         NOT NULL,
  sold      BIGINT         NOT NULL,
  PRIMARY KEY (sale, position),
  CONSTRAINT no_oversell CHECK (available >= 0 AND held >= 0 AND sold >= 0 AND stock = available + held + sold)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
