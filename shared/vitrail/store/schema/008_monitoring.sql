ALTER TABLE workers
    ADD started_at timestamptz NOT NULL DEFAULT now(),
    ADD version text NOT NULL DEFAULT '',
    ADD rules jsonb NOT NULL DEFAULT '{}',  -- the fetch rules that it works by
    ADD recent real NOT NULL DEFAULT 0,  -- a decaying count of settled URLs, for the rate
    ADD recent_at timestamptz NOT NULL DEFAULT now(),
    ADD trouble text,  -- what keeps it from working
    ADD trouble_until timestamptz,
    SET (fillfactor = 20);

ALTER TABLE windows ADD worker text;

-- The fetch rules of the web server that started last. They hold no secret.
CREATE TABLE fetch_rules (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    rules jsonb NOT NULL
);

-- URLs that workers have ever settled. Nothing lowers these, and several rows spare the writers a queue.
CREATE TABLE tallies (
    shard smallint PRIMARY KEY,
    indexed bigint NOT NULL,
    failed bigint NOT NULL,
    skipped bigint NOT NULL
) WITH (fillfactor = 20);
