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
