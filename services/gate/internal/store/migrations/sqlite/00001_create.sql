-- +goose Up

-- One row. Every write locks it, which puts all writes in one order.
CREATE TABLE head (
    only_row        INTEGER PRIMARY KEY CHECK (only_row = 1),
    seq             INTEGER NOT NULL,
    hash            TEXT NOT NULL,
    control_version INTEGER NOT NULL,
    archived_seq    INTEGER NOT NULL, -- the log holds the records after this one
    archived_hash   TEXT NOT NULL
) STRICT;
INSERT INTO head VALUES (1, 0, '', 0, 0, '');

-- Times are microseconds since 1970, UTC.
CREATE TABLE audit_log (
    seq             INTEGER PRIMARY KEY,
    time            INTEGER NOT NULL,
    kind            TEXT NOT NULL,
    principal       TEXT NOT NULL,
    originator      TEXT NOT NULL,
    component       TEXT NOT NULL,
    tool            TEXT NOT NULL,
    outcome         TEXT NOT NULL,
    code            TEXT NOT NULL,
    action_id       TEXT NOT NULL,
    trace_id        TEXT NOT NULL,
    policy_revision TEXT NOT NULL,
    detail          TEXT NOT NULL,
    evidence_hash   TEXT NOT NULL,
    hash            TEXT NOT NULL
) STRICT;
CREATE INDEX audit_log_by_action ON audit_log (action_id, seq) WHERE action_id <> '';

CREATE TABLE evidence (
    seq  INTEGER PRIMARY KEY,
    salt TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE actions (
    id        TEXT PRIMARY KEY,
    version   INTEGER NOT NULL,
    state     INTEGER NOT NULL,
    principal TEXT NOT NULL,
    component TEXT NOT NULL,
    deadline  INTEGER NOT NULL, -- 0 once the action has ended
    body      BLOB NOT NULL
) STRICT;
CREATE INDEX actions_unfinished ON actions (id) WHERE deadline > 0;

CREATE TABLE action_keys (
    key       TEXT PRIMARY KEY,
    action_id TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What counts against budgets: a row for each change, and some for bytes read.
CREATE TABLE spending (
    principal TEXT NOT NULL,
    time      INTEGER NOT NULL,
    action_id TEXT NOT NULL, -- empty for bytes
    targets   BLOB NOT NULL, -- 8 bytes of a hash for each
    bytes     INTEGER NOT NULL,
    PRIMARY KEY (principal, action_id, time)
) STRICT, WITHOUT ROWID;

CREATE TABLE control (
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (type, name)
) STRICT;

-- The last batch that each process committed.
CREATE TABLE writers (
    id    TEXT PRIMARY KEY,
    batch INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE bundles (
    revision TEXT PRIMARY KEY,
    body     BLOB NOT NULL
) STRICT;

-- +goose StatementBegin
CREATE TRIGGER audit_log_no_update BEFORE UPDATE ON audit_log
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- This also stops a DELETE without a filter, SQLite's form of TRUNCATE.
CREATE TRIGGER audit_log_no_delete BEFORE DELETE ON audit_log
WHEN OLD.seq > (SELECT archived_seq FROM head)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- INSERT OR REPLACE would remove a row without firing the trigger above.
CREATE TRIGGER audit_log_no_replace BEFORE INSERT ON audit_log
WHEN NEW.seq <= (SELECT seq FROM head)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

CREATE TRIGGER evidence_no_update BEFORE UPDATE ON evidence
BEGIN SELECT RAISE(ABORT, 'evidence can not be edited'); END;
-- +goose StatementEnd
