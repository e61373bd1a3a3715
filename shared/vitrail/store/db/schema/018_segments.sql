-- The search index leaves PostgreSQL. `store/index/segments.py` explains these tables.
DO $$
DECLARE graph regclass;
BEGIN
    FOR graph IN
        SELECT indexrelid FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = ANY('{search_keys, copy_keys, coefficient_keys}'::regclass[])
            AND relam = (SELECT oid FROM pg_am WHERE amname = 'hnsw')
    LOOP
        EXECUTE format('DROP INDEX %s', graph);
    END LOOP;
END $$;

CREATE TABLE segments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key_table text NOT NULL,
    version smallint NOT NULL,
    keys integer NOT NULL,
    built boolean NOT NULL DEFAULT false,
    image_ids int8multirange NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);

CREATE TABLE segment_files (
    segment_id bigint REFERENCES segments ON DELETE CASCADE,
    crowded boolean,
    keys integer NOT NULL,
    digest text NOT NULL,  -- SHA-256 of the content
    sample bigint[] NOT NULL DEFAULT '{}',  -- some of its images, which show how many have been deleted
    content bytea NOT NULL,
    PRIMARY KEY (segment_id, crowded)
) WITH (
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50,
    toast.autovacuum_vacuum_scale_factor = 0.1, toast.autovacuum_vacuum_cost_delay = 0
);
ALTER TABLE segment_files ALTER content SET STORAGE EXTERNAL;

-- A key is in some segment from the moment that it commits, whatever its id and however late it comes.
CREATE FUNCTION add_segment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO segments (key_table, version, keys, image_ids)
    SELECT TG_TABLE_NAME, version, count(*), range_agg(int8range(image_id, image_id + 1))
    FROM added GROUP BY version;
    RETURN NULL;
END $$;

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{search_keys, copy_keys, coefficient_keys}'::text[] LOOP
        EXECUTE format(
            'ALTER TABLE %1$I RESET (vacuum_index_cleanup);
             CREATE TRIGGER add_segment AFTER INSERT ON %1$I REFERENCING NEW TABLE AS added
                 FOR EACH STATEMENT EXECUTE FUNCTION add_segment();
             INSERT INTO segments (key_table, version, keys, image_ids)
             SELECT %1$L, version, count(*), int8multirange(int8range(min(image_id), max(image_id) + 1))
             FROM %1$I GROUP BY version, image_id / 100000',
            name);
    END LOOP;
END $$;
