CREATE TYPE job_state AS ENUM ('running', 'paused', 'failed');

-- Background work other than crawling. A job is deleted when it finishes. `store/jobs` explains the columns.
CREATE TABLE jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    subject bigint NOT NULL,
    collection_id integer REFERENCES collections ON DELETE CASCADE,
    state job_state NOT NULL DEFAULT 'running',
    error text,
    urgent boolean NOT NULL DEFAULT false,
    stage text NOT NULL,
    parallel boolean NOT NULL DEFAULT false,
    position bigint NOT NULL DEFAULT 0,
    done bigint NOT NULL DEFAULT 0,
    total bigint NOT NULL DEFAULT 0,
    stage_began_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (kind, subject)
) WITH (fillfactor = 20);

CREATE TABLE job_leases (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id bigint NOT NULL REFERENCES jobs ON DELETE CASCADE,
    worker text NOT NULL,
    has_batch boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
) WITH (fillfactor = 20, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- An unfinished duplicates job lists its images again, and keeps what it has checked.
INSERT INTO jobs (kind, subject, collection_id, state, error, stage)
SELECT 'duplicates', id, collection_id, state::text::job_state, error, 'listing'
FROM duplicate_jobs WHERE state <> 'done';
ALTER TABLE duplicate_jobs
    DROP state, DROP error, DROP step, DROP epoch, DROP step_done, DROP step_total, DROP worked_at;
ALTER TABLE duplicate_members DROP claimed_until;
DROP TYPE duplicate_state;

CREATE FUNCTION delete_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM jobs WHERE kind = TG_ARGV[0] AND subject = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_job AFTER DELETE ON duplicate_jobs FOR EACH ROW EXECUTE FUNCTION delete_job('duplicates');

ALTER TABLE key_versions DROP reached, DROP changed_at;

-- Rises whenever the collection gains or loses an image. What is derived from a collection records the
-- revision that it saw.
ALTER TABLE collections ADD revision bigint NOT NULL DEFAULT 0, SET (fillfactor = 50);
ALTER TABLE class_sweeps DROP position, DROP stamp, ADD revision bigint;
TRUNCATE image_counts, rankings, ranking_arrays;
ALTER TABLE image_counts DROP stamp, ADD revision bigint NOT NULL;
ALTER TABLE rankings DROP stamp, ADD revision bigint;
