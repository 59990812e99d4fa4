-- +goose Up

-- How far through the log each receiver of notifications is, and which gate delivers to it.
CREATE TABLE receivers (
    name       text PRIMARY KEY,
    seq        bigint NOT NULL,
    holder     text NOT NULL,
    held_until bigint NOT NULL,
    oldest     bigint NOT NULL,
    failures   bigint NOT NULL,
    retry_at   bigint NOT NULL
);
