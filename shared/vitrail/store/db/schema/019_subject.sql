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
    center bytea,  -- what its keys of all images have in common, as 32-bit floats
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

-- A value added to an enum cannot be used in the same transaction, as a restore would.
ALTER TYPE class_kind RENAME TO old_class_kind;
CREATE TYPE class_kind AS ENUM ('rank', 'rule', 'taught', 'words');
ALTER TABLE classes DROP CONSTRAINT classes_check;
ALTER TABLE classes
    ALTER kind TYPE class_kind USING kind::text::class_kind,
    ADD words text,
    ADD words_version smallint,  -- of the model that `words_key` came from
    ADD words_key bytea;
ALTER TABLE classes ADD CHECK ((kind = 'rule') = (ranges IS NOT NULL));
DROP TYPE old_class_kind;

ALTER TABLE classifiers
    ADD subject_version smallint,
    ADD subject_model bytea,  -- for the images that have a subject key
    ADD awaited bigint[] NOT NULL DEFAULT '{}';  -- the examples that had none
ALTER TABLE classifiers ALTER subject_model SET STORAGE EXTERNAL;
ALTER TABLE class_sweeps
    ADD subject_keys bigint,  -- how many there were as it began
    ADD began_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE classified_images ADD subject_version smallint;  -- of the key that it was judged with
