-- A score for each flag, from 0 to 1. Null until background work has looked at an image of release 0.1.0.
ALTER TABLE images
    ADD blurry_score double precision,
    ADD dark_score double precision,
    ADD washed_out_score double precision,
    ADD blank_score double precision,
    ADD tiny_score double precision,
    ADD odd_shape_score double precision,
    ADD placeholder_score double precision;

-- Indexing pays for the first of these only. `store/catalog/flags.py` repeats their expressions.
DROP FUNCTION blur CASCADE;
CREATE INDEX images_by_blur ON images (coalesce(blurry_score, 0.25), id);
CREATE INDEX images_flagged ON images (id) WHERE greatest(
    blurry_score, dark_score, washed_out_score, blank_score, tiny_score, odd_shape_score, placeholder_score) >= 0.5;
CREATE INDEX images_unscored ON images (id) WHERE blurry_score IS NULL;

-- What a collection's overview shows. All of it can be made again. `store/overview` explains the columns.
CREATE UNLOGGED TABLE overviews (
    collection_id integer PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    revision bigint,
    draft_revision bigint,
    complete boolean NOT NULL DEFAULT false,
    began_at timestamptz,
    made_at timestamptz,
    rest_until timestamptz NOT NULL DEFAULT '-infinity',
    space integer,
    fitted_images bigint NOT NULL DEFAULT 0,
    centers bytea NOT NULL DEFAULT '',
    sample bigint[] NOT NULL DEFAULT '{}',
    examples jsonb NOT NULL DEFAULT '{}',
    outliers bigint[] NOT NULL DEFAULT '{}'
);

CREATE UNLOGGED TABLE overview_counts (
    collection_id integer REFERENCES overviews ON DELETE CASCADE,
    draft boolean,
    chart text,
    field text DEFAULT '',
    value text DEFAULT '',
    images bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (collection_id, draft, chart, field, value)
);

-- No foreign key to images, so that deleting one costs no more. The next pass drops its row.
CREATE UNLOGGED TABLE overview_images (
    collection_id integer NOT NULL,
    visual_group smallint,
    repeated boolean NOT NULL,
    image_id bigint,
    off_center real,
    likeness real,
    PRIMARY KEY (collection_id, image_id)
);
CREATE FUNCTION delete_overview_images() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM overview_images WHERE collection_id = OLD.collection_id;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_images AFTER DELETE ON overviews FOR EACH ROW EXECUTE FUNCTION delete_overview_images();
