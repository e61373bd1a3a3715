CREATE TABLE collections (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- One per distinct file. An image lives for as long as a list row holds it.
CREATE TABLE images (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,  -- SHA-256 of the file
    created_at timestamptz NOT NULL DEFAULT now(),
    width integer NOT NULL,
    height integer NOT NULL,
    bytes bigint NOT NULL,
    format text NOT NULL,
    -- The paper's counts and sizes. Every other coefficient is a ratio of these.
    mc integer NOT NULL,
    c integer NOT NULL,
    cr integer NOT NULL,
    ia integer NOT NULL,
    px integer NOT NULL,
    m double precision NOT NULL,
    d double precision NOT NULL
);

CREATE TABLE thumbnails (
    image_id bigint PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    jpeg bytea NOT NULL
);
ALTER TABLE thumbnails ALTER jpeg SET STORAGE EXTERNAL;  -- a JPEG does not compress again

-- Keys are inserted and deleted, never updated, and two versions are never compared.
CREATE TABLE search_keys (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    version smallint,
    key halfvec NOT NULL,
    PRIMARY KEY (image_id, version)
);
CREATE TABLE copy_keys (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    version smallint,
    key halfvec NOT NULL,
    signature bytea NOT NULL,
    PRIMARY KEY (image_id, version)
);
CREATE TABLE coefficient_keys (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    version smallint,
    key halfvec NOT NULL,
    PRIMARY KEY (image_id, version)
);
ALTER TABLE search_keys ALTER key SET STORAGE PLAIN;
ALTER TABLE copy_keys ALTER key SET STORAGE PLAIN;
ALTER TABLE coefficient_keys ALTER key SET STORAGE PLAIN;

-- What each URL served when it was last fetched.
CREATE TABLE urls (
    digest uuid PRIMARY KEY,  -- a URL can be longer than an index entry
    image_id bigint NOT NULL REFERENCES images ON DELETE CASCADE,
    etag text,  -- for a local file, its fingerprint
    last_modified text
);
CREATE INDEX urls_by_image ON urls (image_id);

CREATE TYPE crawl_state AS ENUM ('running', 'paused', 'cancelled', 'done');

CREATE TABLE crawls (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections,
    name text NOT NULL,
    state crawl_state NOT NULL DEFAULT 'running',
    pages boolean NOT NULL,
    refresh boolean NOT NULL,
    rekey boolean NOT NULL DEFAULT false,  -- it only fetches known images again, for their new keys
    sample bigint,  -- take at most this many rows
    sync boolean NOT NULL,
    confirm_removal boolean NOT NULL,
    removed bigint,  -- set once a sync has removed the URLs no longer listed
    replaced_by integer,  -- the sync that took over this crawl's rows
    loading_until timestamptz,  -- set while more rows may come; past it, the list has broken off
    list_error text,
    last_position bigint NOT NULL DEFAULT 0,
    unusable bigint NOT NULL DEFAULT 0,  -- rows without a URL
    -- These count distinct URLs.
    total bigint NOT NULL DEFAULT 0,
    indexed bigint NOT NULL DEFAULT 0,
    failed bigint NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    pending bigint GENERATED ALWAYS AS (total - indexed - failed - skipped) STORED CHECK (pending >= 0),
    recent real NOT NULL DEFAULT 0,  -- a decaying count of fetched URLs, for the rate
    recent_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
) WITH (fillfactor = 50);
CREATE INDEX crawls_by_collection ON crawls (collection_id);
CREATE INDEX crawls_unfinished ON crawls (state) WHERE state IN ('running', 'paused');

CREATE TYPE key_state AS ENUM ('active', 'building', 'retired');

CREATE TABLE key_versions (
    version smallint PRIMARY KEY,
    state key_state NOT NULL UNIQUE,
    crawl_id integer REFERENCES crawls ON DELETE SET NULL,
    reached bigint NOT NULL DEFAULT 0,  -- the last image that a rekey has handed out
    changed_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO key_versions (version, state) VALUES (1, 'active');

-- The files that a crawl's rows came from.
CREATE TABLE lists (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    crawl_id integer NOT NULL REFERENCES crawls ON DELETE CASCADE,
    name text NOT NULL,
    format text NOT NULL,
    url_column text,
    id_column text,
    columns text[] NOT NULL,
    candidates text[] NOT NULL  -- other columns that hold URLs
);
CREATE INDEX lists_by_crawl ON lists (crawl_id);

CREATE TYPE outcome AS ENUM ('pending', 'indexed', 'failed', 'skipped', 'unusable');

-- No foreign key to crawls: checking one would double the time to load a list.
CREATE TABLE list_rows (
    crawl_id integer,
    collection_id integer NOT NULL,
    position bigint,
    list_id bigint,  -- null for local files and for images found on pages
    line bigint,
    -- The image this row holds. A row keeps its last image while a refresh is pending or has failed.
    image_id bigint REFERENCES images,
    url_digest uuid,
    outcome outcome NOT NULL,
    repeat boolean NOT NULL,  -- an earlier row of the crawl names the same URL and is the one counted
    url text NOT NULL,  -- as given; a local file's is a label that is never fetched
    host text COLLATE "C" NOT NULL,  -- empty for a local file
    item text,
    metadata jsonb NOT NULL,
    cause text,  -- a stable code for why the row is not indexed
    message text,
    PRIMARY KEY (crawl_id, position),
    CHECK (outcome <> 'indexed' OR image_id IS NOT NULL),
    CHECK ((outcome = 'unusable') = (url_digest IS NULL))
);
CREATE INDEX list_rows_by_url ON list_rows (url_digest);
CREATE INDEX list_rows_by_image ON list_rows (image_id, crawl_id, position) WHERE image_id IS NOT NULL;
CREATE INDEX list_rows_with_problems ON list_rows (crawl_id, outcome, position)
    WHERE outcome IN ('failed', 'skipped', 'unusable');
