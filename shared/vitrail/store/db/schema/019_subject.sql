-- How far each backfill has come. `store/jobs/backfills.py` explains the columns. It can be lost at any time.
CREATE UNLOGGED TABLE backfills (
    kind text,
    subject bigint,
    definition text NOT NULL,
    began_revision text,
    began_last_id bigint NOT NULL DEFAULT 0,
    done_revision text,
    done_last_id bigint NOT NULL DEFAULT 0,
    pending bigint,
    counted_at timestamptz,
    PRIMARY KEY (kind, subject)
);

-- A decaying count of the work done, for the time left.
ALTER TABLE jobs ADD recent real NOT NULL DEFAULT 0, ADD recent_at timestamptz NOT NULL DEFAULT now();

CREATE TABLE subject_models (
    version smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    fingerprint text NOT NULL UNIQUE,
    name text NOT NULL,
    dimensions integer NOT NULL,
    active boolean NOT NULL DEFAULT false,
    collections text[]  -- those whose images get keys, or null for all
);
CREATE UNIQUE INDEX subject_model_in_use ON subject_models (active) WHERE active;

CREATE TABLE subject_keys (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    version smallint,  -- of the model
    key halfvec NOT NULL,
    PRIMARY KEY (image_id, version)
);
ALTER TABLE subject_keys ALTER key SET STORAGE PLAIN;
CREATE TRIGGER add_segment AFTER INSERT ON subject_keys REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION add_segment();

ALTER TABLE workers
    ADD subject_model text,  -- its fingerprint
    ADD subject_only boolean NOT NULL DEFAULT false;
