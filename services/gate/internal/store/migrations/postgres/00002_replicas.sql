-- +goose Up

-- What each running gate last said of itself.
CREATE TABLE replicas (
    name text PRIMARY KEY,
    seen bigint NOT NULL,
    body bytea NOT NULL
);
