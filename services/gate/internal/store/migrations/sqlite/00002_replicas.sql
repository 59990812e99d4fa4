-- +goose Up

-- What each running gate last said of itself.
CREATE TABLE replicas (
    name TEXT PRIMARY KEY,
    seen INTEGER NOT NULL,
    body BLOB NOT NULL
) STRICT;
