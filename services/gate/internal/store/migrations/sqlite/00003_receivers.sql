-- +goose Up

-- How far through the log each receiver of notifications is, and which gate delivers to it.
CREATE TABLE receivers (
    name       TEXT PRIMARY KEY,
    seq        INTEGER NOT NULL,
    holder     TEXT NOT NULL,
    held_until INTEGER NOT NULL,
    oldest     INTEGER NOT NULL,
    failures   INTEGER NOT NULL,
    retry_at   INTEGER NOT NULL
) STRICT;
