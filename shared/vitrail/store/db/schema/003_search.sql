-- Every index here is paid for while indexing, so those on list rows leave out the rows that hold no image.
CREATE INDEX list_rows_by_collection ON list_rows (collection_id, image_id) WHERE image_id IS NOT NULL;
CREATE INDEX list_rows_by_crawl ON list_rows (crawl_id, image_id) WHERE image_id IS NOT NULL;
CREATE INDEX list_rows_by_host ON list_rows (host, image_id) WHERE image_id IS NOT NULL;
-- An item's name can be longer than an index entry.
CREATE INDEX list_rows_by_item ON list_rows (left(item, 200)) WHERE image_id IS NOT NULL AND item IS NOT NULL;

-- Left alone, the text parser would take a URL or a file name for one word. This also drops the user and
-- password of URLs, and the escapes that stand for spaces and punctuation.
CREATE FUNCTION spaced_words(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace($1,
    '//[^/\s?#]*@|//[^/\s?#:[]*:[0-9]*[^0-9/\s?#"][^@"]*@([^/\s?#"]*@)?|%[0-7][0-9A-Fa-f]|\\[nrt]|[!-/:-@[-`{-~]', ' ', 'g');

CREATE FUNCTION row_words(url text, item text, metadata jsonb) RETURNS tsvector
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN strip(to_tsvector('simple', spaced_words(left(
    coalesce(item, '') || ' ' || url || ' ' || jsonb_path_query_array(metadata, '$.*')::text, 50000))));

-- Every search by text reads the whole pending list, so it is kept short.
CREATE INDEX list_rows_by_text ON list_rows USING gin (row_words(url, item, metadata), metadata jsonb_path_ops)
    WITH (gin_pending_list_limit = 1024) WHERE image_id IS NOT NULL;

CREATE FUNCTION orientation(width integer, height integer) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN width > height THEN 'landscape' WHEN width < height THEN 'portrait' ELSE 'square' END;

-- Each lists the images that pass its filter without reading the table.
CREATE INDEX images_by_orientation ON images (orientation(width, height), id) INCLUDE (width, height);
CREATE INDEX images_by_format ON images (format, id);
CREATE INDEX images_by_size ON images (width, height) INCLUDE (id);

-- Vacuuming an HNSW index is slower than building it, and can corrupt it before pgvector 0.8.4.
-- Upkeep builds an index anew once many of its keys are gone.
ALTER TABLE search_keys SET (vacuum_index_cleanup = off);
ALTER TABLE copy_keys SET (vacuum_index_cleanup = off);
ALTER TABLE coefficient_keys SET (vacuum_index_cleanup = off);

-- Counts too large to make for each request. Collection 0 is the whole index.
CREATE UNLOGGED TABLE image_counts (
    collection_id integer PRIMARY KEY,
    images bigint NOT NULL,
    stamp text NOT NULL,  -- changes whenever the count may have
    counted_at timestamptz NOT NULL DEFAULT now()
);

-- Images that people searched with. Unlogged, so that a search never waits for the disk.
CREATE UNLOGGED TABLE queries (
    token text COLLATE "C" PRIMARY KEY,
    running_bytes bigint NOT NULL,  -- of this query and all before it
    expires_at timestamptz NOT NULL,
    content bytea NOT NULL
) WITH (toast.autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_cost_delay = 0);
ALTER TABLE queries ALTER content SET STORAGE EXTERNAL;
CREATE INDEX queries_in_order ON queries (running_bytes);
CREATE INDEX queries_by_expiry ON queries (expires_at);
