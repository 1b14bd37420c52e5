-- +goose Up
-- With last_seq, the id of the sale's newest order. A restored database can reach a
-- version a second time, but not with the same order. Zeros mean that it is not known.
ALTER TABLE sales ADD COLUMN last_nonce BINARY(8) NOT NULL DEFAULT '';
