-- +goose Up

-- What a change costs: reserved at its dispatch, and corrected with its receipt.
ALTER TABLE spending ADD COLUMN cost INTEGER NOT NULL DEFAULT 0;
