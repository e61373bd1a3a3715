-- A size is the shorter side in pixels, or the largest integer for the original file.
ALTER TABLE crawls ADD keep_images integer CHECK (keep_images > 0);

CREATE TABLE kept_images (
    image_id bigint PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    bytes bigint NOT NULL,
    size integer NOT NULL,  -- the largest request that it answers
    lost boolean NOT NULL DEFAULT false,  -- its file was not found, so the next crawl fetches it again
    name text NOT NULL  -- of its file in the storage; never used twice
);
CREATE INDEX kept_images_lost ON kept_images (image_id) WHERE lost;

-- Files to delete from the storage. A new file is listed here before it is written, so a crash leaves none behind.
CREATE TABLE unused_files (
    name text COLLATE "C" PRIMARY KEY,
    due_at timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

CREATE FUNCTION note_unused_file() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unused_files (name) VALUES (OLD.name);
    RETURN NULL;
END $$;
CREATE TRIGGER note_unused_file AFTER DELETE OR UPDATE OF name ON kept_images
    FOR EACH ROW EXECUTE FUNCTION note_unused_file();

-- A data set: which rows become its samples, in which order. Its files are made when they are asked for.
CREATE TABLE datasets (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    request jsonb NOT NULL,
    duplicates_job integer,
    leak_jobs integer[] NOT NULL,
    plan jsonb,  -- set once the samples are chosen
    error jsonb,  -- or why they cannot be
    used_at timestamptz NOT NULL DEFAULT now()
);
CREATE TRIGGER delete_job AFTER DELETE ON datasets FOR EACH ROW EXECUTE FUNCTION delete_job('dataset');

-- No foreign keys, which would slow down deleting. A sample whose row or image has gone is an error to read.
CREATE TABLE dataset_samples (
    dataset_id integer,
    crawl_id integer NOT NULL,
    number bigint,
    position bigint NOT NULL,
    image_id bigint NOT NULL,
    size integer NOT NULL,
    PRIMARY KEY (dataset_id, number)
);
