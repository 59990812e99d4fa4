-- +goose Up

-- One row. Every write locks it, which puts all writes in one order.
CREATE TABLE head (
    only_row        bigint PRIMARY KEY CHECK (only_row = 1),
    seq             bigint NOT NULL,
    hash            text NOT NULL,
    control_version bigint NOT NULL,
    archived_seq    bigint NOT NULL, -- the log holds the records after this one
    archived_hash   text NOT NULL
);
INSERT INTO head VALUES (1, 0, '', 0, 0, '');

-- Times are microseconds since 1970, UTC.
CREATE TABLE audit_log (
    seq             bigint PRIMARY KEY,
    time            bigint NOT NULL,
    kind            text NOT NULL,
    principal       text NOT NULL,
    originator      text NOT NULL,
    component       text NOT NULL,
    tool            text NOT NULL,
    outcome         text NOT NULL,
    code            text NOT NULL,
    action_id       text COLLATE "C" NOT NULL,
    trace_id        text NOT NULL,
    policy_revision text NOT NULL,
    detail          text NOT NULL,
    evidence_hash   text NOT NULL,
    hash            text NOT NULL
);
CREATE INDEX audit_log_by_action ON audit_log (action_id, seq) WHERE action_id <> '';

CREATE TABLE evidence (
    seq  bigint PRIMARY KEY,
    salt text NOT NULL,
    body text NOT NULL
);

CREATE TABLE actions (
    id        text COLLATE "C" PRIMARY KEY,
    version   bigint NOT NULL,
    state     bigint NOT NULL,
    principal text NOT NULL,
    component text NOT NULL,
    deadline  bigint NOT NULL, -- 0 once the action has ended
    body      bytea NOT NULL
);
CREATE INDEX actions_unfinished ON actions (id) WHERE deadline > 0;

CREATE TABLE action_keys (
    key       text COLLATE "C" PRIMARY KEY,
    action_id text COLLATE "C" NOT NULL
);

-- What counts against budgets: a row for each change, and some for bytes read.
CREATE TABLE spending (
    principal text COLLATE "C" NOT NULL,
    time      bigint NOT NULL,
    action_id text COLLATE "C" NOT NULL, -- empty for bytes
    targets   bytea NOT NULL,            -- 8 bytes of a hash for each
    bytes     bigint NOT NULL,
    PRIMARY KEY (principal, action_id, time)
);

CREATE TABLE control (
    type text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (type, name)
);

-- The last batch that each process committed.
CREATE TABLE writers (
    id    text COLLATE "C" PRIMARY KEY,
    batch bigint NOT NULL
);

CREATE TABLE bundles (
    revision text PRIMARY KEY,
    body     bytea NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION '%', TG_ARGV[0]; END
$$;

-- The hashes of the records that follow a head, given the hashes of their content.
CREATE FUNCTION chain(seq bigint, hash text, contents text[]) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE content text; hashes text[] := '{}';
BEGIN
    FOREACH content IN ARRAY contents LOOP
        seq := seq + 1;
        hash := encode(sha256(textsend(hash || content || seq::text)), 'hex');
        hashes := hashes || hash;
    END LOOP;
    RETURN hashes;
END
$$;

CREATE FUNCTION is_archived(seq bigint) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 <= archived_seq FROM head';
-- +goose StatementEnd

CREATE TRIGGER audit_log_append_only BEFORE UPDATE OR TRUNCATE ON audit_log
EXECUTE FUNCTION refuse('the audit log is append-only');

CREATE TRIGGER audit_log_no_delete BEFORE DELETE ON audit_log
FOR EACH ROW WHEN (is_archived(OLD.seq) IS NOT TRUE)
EXECUTE FUNCTION refuse('the audit log is append-only');

CREATE TRIGGER evidence_no_update BEFORE UPDATE OR TRUNCATE ON evidence
EXECUTE FUNCTION refuse('evidence can not be edited');
