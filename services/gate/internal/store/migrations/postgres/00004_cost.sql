-- +goose Up

-- What a change costs: reserved at its dispatch, and corrected with its receipt.
ALTER TABLE spending ADD COLUMN cost bigint NOT NULL DEFAULT 0;
