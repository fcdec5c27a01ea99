-- A replica of version 2 would take a head for the whole record, and lose the parts.
-- The new name makes its statements fail instead.
ALTER TABLE threads RENAME COLUMN record TO head;

-- The earlier messages of a long thread, which its head leaves out. A head without
-- parts is the whole record, so the rows that exist stay as they are.
CREATE TABLE parts (
    tenant text NOT NULL,
    ref bytea NOT NULL,
    number integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (tenant, ref, number)
);

-- The rate limits that replicas share. A row whose time has passed is the same as none.
CREATE UNLOGGED TABLE allowances (
    name text PRIMARY KEY,
    full_at timestamptz NOT NULL
);
