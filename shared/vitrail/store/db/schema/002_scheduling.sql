CREATE TABLE workers (
    name text PRIMARY KEY,
    processes integer NOT NULL,
    expires_at timestamptz NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    version text NOT NULL DEFAULT '',
    rules jsonb NOT NULL DEFAULT '{}',  -- the fetch rules that it works by
    recent real NOT NULL DEFAULT 0,  -- a decaying count of settled URLs, for the rate
    recent_at timestamptz NOT NULL DEFAULT now(),
    trouble text,  -- what keeps it from working
    trouble_until timestamptz
) WITH (fillfactor = 20);

-- A running crawl task. Its id is the token on everything it has claimed.
CREATE TABLE windows (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    worker text
) WITH (fillfactor = 20);

-- The right to keep one request open to a host.
CREATE TABLE slots (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    window_id bigint NOT NULL REFERENCES windows ON DELETE CASCADE,
    host text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX slots_by_host ON slots (host);

-- One entry per pending URL of a crawl, at the position of the first row that names it.
CREATE TABLE queue (
    crawl_id integer,
    attempts smallint NOT NULL DEFAULT 0,
    hops smallint NOT NULL DEFAULT 0,
    position bigint,
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    window_id bigint,
    suspect boolean NOT NULL DEFAULT false,  -- its last worker died, so it is described in isolation
    origin text COLLATE "C" NOT NULL,  -- scheme and host; empty for a local file
    location text,  -- where a redirect has sent it
    PRIMARY KEY (crawl_id, position)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000);
CREATE INDEX queue_waiting ON queue (crawl_id, origin, due_at, position) WHERE window_id IS NULL;
CREATE INDEX queue_claimed ON queue (window_id) WHERE window_id IS NOT NULL;

-- A crawl's waiting URLs at one origin. Workers serve lanes in turn, so no host or crawl can starve another.
CREATE TABLE lanes (
    crawl_id integer REFERENCES crawls ON DELETE CASCADE,
    origin text COLLATE "C",
    due_at timestamptz NOT NULL,
    PRIMARY KEY (crawl_id, origin)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX lanes_in_turn ON lanes (crawl_id, due_at);

-- How an origin is coping, as all workers see it. The `Origin` class explains the columns.
CREATE TABLE origins (
    name text COLLATE "C" PRIMARY KEY,
    pace double precision NOT NULL,
    crawl_delay double precision NOT NULL,
    answered boolean NOT NULL,
    connections integer NOT NULL,
    slowed_at double precision NOT NULL,
    paused_until double precision NOT NULL,
    setbacks integer NOT NULL,
    failing_since double precision NOT NULL,
    stalls integer NOT NULL,
    dead_until double precision NOT NULL,
    cause text,
    message text,
    seen_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70);

CREATE TABLE robots (
    origin text COLLATE "C" PRIMARY KEY,
    body text NOT NULL,
    fetched_at timestamptz NOT NULL DEFAULT now()
);

-- Local files wait here until a worker has described them.
CREATE TABLE waiting_files (
    crawl_id integer,
    url_digest uuid,
    fingerprint text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (crawl_id, url_digest),
    FOREIGN KEY (crawl_id) REFERENCES crawls ON DELETE CASCADE
) WITH (
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 200,
    toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 50000,
    toast.autovacuum_vacuum_cost_delay = 0
);
ALTER TABLE waiting_files ALTER content SET STORAGE EXTERNAL;
