ALTER TABLE lists ADD arrow_schema bytea;  -- of a Parquet list, whose columns are written back with their types

-- Release 0.1.0 did not tell variants from duplicates. Its findings go, and its finished jobs run again.
DROP TABLE duplicate_members, duplicate_pairs;
INSERT INTO jobs (kind, subject, collection_id, stage)
SELECT 'duplicates', id, collection_id, 'listing' FROM duplicate_jobs
ON CONFLICT (kind, subject) DO UPDATE SET stage = 'listing', parallel = false, position = 0, done = 0, total = 0;
UPDATE duplicate_jobs SET groups = NULL, copies = NULL, new = 0, finished_at = NULL;
ALTER TABLE duplicate_jobs
    ADD variants bigint,
    ADD accepted bigint,
    ADD watch boolean NOT NULL DEFAULT false,
    ADD is_update boolean NOT NULL DEFAULT false,  -- a run is under way that takes in arrivals alone
    ADD held_at timestamptz NOT NULL DEFAULT 'epoch',  -- when someone last acted on its findings
    ADD findings bigint NOT NULL DEFAULT 0,  -- how often a group has appeared or grown
    ADD last_found_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD first_finished_at timestamptz,
    ADD own_images bigint NOT NULL DEFAULT 0,
    ADD other_images bigint NOT NULL DEFAULT 0,
    ADD searched_through bigint NOT NULL DEFAULT 0;  -- members past this position are new to earlier searches

-- The ids of other images have no foreign key: a member whose image there has gone is checked again.
CREATE TABLE duplicate_members (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    step duplicate_step NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    own boolean NOT NULL,  -- in the job's collection
    other boolean NOT NULL,  -- in the collection that it is checked against
    searches boolean NOT NULL,  -- false if it only waits to be found
    representative bigint,  -- an earlier, near-identical member that searches in its place
    component bigint,  -- the lowest id that confirmed pairs connect it with
    best_id bigint,  -- its group's best image, which may be itself
    duplicate_of bigint,  -- the kept image that shows all that it shows
    reason text,
    review text,
    kept_url text,  -- the hash of the URL that a person chose
    urls integer NOT NULL DEFAULT 1,  -- in the job's collection, when it was last grouped
    -- On a group's best image: whether the group is worth showing, and its counts of URLs.
    listed boolean NOT NULL DEFAULT false,
    accepted boolean NOT NULL DEFAULT false,
    copies integer NOT NULL DEFAULT 0,
    variants integer NOT NULL DEFAULT 0,
    found_at timestamptz,  -- the time of its latest finding
    PRIMARY KEY (image_id, job_id)
);
CREATE INDEX duplicate_members_in_order ON duplicate_members (job_id, position);
CREATE INDEX duplicate_members_own ON duplicate_members (job_id, position) WHERE own;
CREATE INDEX duplicate_members_other ON duplicate_members (job_id, position) WHERE other;
CREATE INDEX duplicate_members_waiting ON duplicate_members (job_id, step, position) WHERE step <> 'done';
CREATE INDEX duplicate_members_by_component ON duplicate_members (component) WHERE component IS NOT NULL;
CREATE INDEX duplicate_members_by_best ON duplicate_members (best_id) WHERE best_id IS NOT NULL;
CREATE INDEX duplicate_members_listed ON duplicate_members (job_id, image_id)
    INCLUDE (accepted, copies, variants) WHERE listed;
CREATE INDEX duplicate_members_by_time ON duplicate_members (job_id, found_at, image_id) WHERE listed;

-- A URL stays here if it leaves its group, so that undoing a decision finds nothing new.
CREATE TABLE duplicate_findings (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    collection_id integer,
    url_digest uuid,
    found_at timestamptz NOT NULL,
    PRIMARY KEY (image_id, job_id, collection_id, url_digest)
);
CREATE INDEX duplicate_findings_by_job ON duplicate_findings (job_id);

-- Every pair that has been compared, so that none is compared again. `duplicate` is null for unrelated images.
CREATE TABLE duplicate_pairs (
    low bigint REFERENCES images ON DELETE CASCADE,
    high bigint REFERENCES images ON DELETE CASCADE CHECK (low < high),
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    duplicate boolean,
    reason text,
    better bigint,
    composite bigint,
    wider bigint,
    PRIMARY KEY (low, high, job_id)
);
CREATE INDEX duplicate_pairs_by_high ON duplicate_pairs (high);
CREATE INDEX duplicate_pairs_by_job ON duplicate_pairs (job_id);

-- What each member searched with. It tells which searches a new image would have changed.
CREATE TABLE duplicate_probes (
    image_id bigint,
    job_id integer,
    version smallint NOT NULL,
    probes bytea NOT NULL,
    thresholds bytea NOT NULL,
    PRIMARY KEY (image_id, job_id),
    FOREIGN KEY (image_id, job_id) REFERENCES duplicate_members ON DELETE CASCADE
);

-- What people decided in review. Images are named by their digests, so a decision outlasts jobs and image ids.
CREATE TABLE duplicate_decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Null for `not_duplicate`, which holds everywhere, and for decisions that scratch collections share.
    collection_id integer REFERENCES collections ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('keep', 'not_duplicate', 'accept')),
    digest bytea NOT NULL,
    url text,  -- the hash of the URL to keep
    others bytea[] NOT NULL,  -- the other images that it is about
    replaced bytea[] NOT NULL,  -- those of them that go for the image to keep
    decided_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX duplicate_decisions_by_digest ON duplicate_decisions (digest);

-- Components that must be grouped again, after a decision or because a row has gone.
CREATE TABLE duplicate_changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id integer NOT NULL REFERENCES duplicate_jobs ON DELETE CASCADE,
    image_id bigint NOT NULL,
    component bigint NOT NULL
);
CREATE INDEX duplicate_changes_by_job ON duplicate_changes (job_id, component);

CREATE FUNCTION note_lost_urls(image_ids bigint[], collection_ids integer[], url_digests uuid[]) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO duplicate_changes (job_id, image_id, component)
    SELECT DISTINCT ON (job_id, component) job_id, image_id, component
    FROM unnest(image_ids, collection_ids, url_digests) lost (image, collection, url), LATERAL (
        SELECT m.* FROM duplicate_members m JOIN duplicate_jobs j ON j.id = m.job_id + 0
        WHERE image_id = image AND component + 0 IS NOT NULL AND collection IN (collection_id, against_id)
        OFFSET 0) member
    WHERE NOT EXISTS (
        SELECT FROM list_rows
        WHERE url_digest = lost.url AND image_id + 0 = image AND collection_id + 0 = collection
            AND outcome IN ('indexed', 'pending') OFFSET 0)
$$;
CREATE FUNCTION note_deleted_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM note_lost_urls(array_agg(image_id), array_agg(collection_id), array_agg(url_digest))
    FROM deleted WHERE image_id IS NOT NULL;
    RETURN NULL;
END $$;
CREATE FUNCTION note_changed_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM note_lost_urls(ARRAY[OLD.image_id], ARRAY[OLD.collection_id], ARRAY[OLD.url_digest]);
    RETURN NULL;
END $$;
CREATE TRIGGER note_deleted_rows AFTER DELETE ON list_rows REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION note_deleted_rows();
CREATE TRIGGER note_changed_row AFTER UPDATE ON list_rows FOR EACH ROW
    WHEN (OLD.image_id IS NOT NULL
        AND (NEW.image_id IS DISTINCT FROM OLD.image_id OR NEW.outcome IN ('failed', 'skipped')))
    EXECUTE FUNCTION note_changed_row();

-- The images that a watched job has yet to look at.
CREATE TABLE duplicate_arrivals (
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    image_id bigint NOT NULL,
    PRIMARY KEY (job_id, id)
);
CREATE FUNCTION note_added_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO duplicate_arrivals (job_id, image_id)
    SELECT DISTINCT j.id, image_id
    FROM duplicate_jobs j JOIN added ON added.collection_id IN (j.collection_id, against_id)
    WHERE watch AND image_id IS NOT NULL AND EXISTS (SELECT FROM duplicate_jobs WHERE watch);
    RETURN NULL;
END $$;
CREATE FUNCTION note_indexed_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO duplicate_arrivals (job_id, image_id)
    SELECT id, NEW.image_id FROM duplicate_jobs WHERE watch AND NEW.collection_id IN (collection_id, against_id);
    RETURN NULL;
END $$;
CREATE INDEX duplicate_jobs_watched ON duplicate_jobs (id) WHERE watch;
CREATE TRIGGER note_added_rows AFTER INSERT ON list_rows REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION note_added_rows();
CREATE TRIGGER note_indexed_row AFTER UPDATE ON list_rows FOR EACH ROW
    WHEN (NEW.outcome = 'indexed' AND (OLD.outcome <> 'indexed' OR NEW.image_id <> OLD.image_id))
    EXECUTE FUNCTION note_indexed_row();

-- The collections that `vitrail dedupe` makes. One that is not kept goes when its client stops renewing it.
CREATE TABLE scratch_collections (
    collection_id integer PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    expires_at timestamptz,
    deleting_until timestamptz  -- a worker is deleting it
);
