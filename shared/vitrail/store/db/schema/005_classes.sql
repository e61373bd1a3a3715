CREATE TYPE class_kind AS ENUM ('rank', 'rule', 'taught');

CREATE TABLE classes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    name text NOT NULL,
    kind class_kind NOT NULL,
    ranges jsonb CHECK ((kind = 'rule') = (ranges IS NOT NULL)),
    -- Kept by the triggers on class_members.
    images bigint NOT NULL DEFAULT 0,
    examples bigint NOT NULL DEFAULT 0,
    -- Examples that cross-validation tried, and those it got right.
    tested integer NOT NULL DEFAULT 0,
    confirmed integer NOT NULL DEFAULT 0,
    UNIQUE (name, collection_id)
) WITH (fillfactor = 50);
CREATE INDEX classes_by_collection ON classes (collection_id);

-- Every kind of class lists its images, so that filtering by one is a look-up. Rows are never updated.
CREATE TABLE class_members (
    class_id integer REFERENCES classes ON DELETE CASCADE,
    image_id bigint REFERENCES images ON DELETE CASCADE,
    confidence smallint NOT NULL DEFAULT 100,  -- percent
    taught_at timestamptz,  -- set for an example
    PRIMARY KEY (class_id, image_id)
);
CREATE INDEX class_members_by_image ON class_members (image_id);
CREATE INDEX class_members_by_confidence ON class_members (class_id, confidence, image_id);
-- The latest examples come first, and those taught together in no order of their own.
CREATE INDEX class_examples ON class_members (class_id, taught_at DESC, hashint8(image_id))
    WHERE taught_at IS NOT NULL;

CREATE FUNCTION count_class_members() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE sign integer := TG_ARGV[0];
BEGIN
    UPDATE classes SET images = images + sign * members, examples = examples + sign * taught
    FROM (SELECT class_id, count(*) AS members, count(taught_at) AS taught FROM changed GROUP BY 1) change
    WHERE id = class_id;
    RETURN NULL;
END $$;
CREATE TRIGGER count_added AFTER INSERT ON class_members REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_class_members('1');
CREATE TRIGGER count_removed AFTER DELETE ON class_members REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_class_members('-1');

-- One per collection that has classes. The `Sweep` class explains the columns.
CREATE TABLE class_sweeps (
    collection_id integer PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    position bigint DEFAULT 0,
    thorough boolean NOT NULL DEFAULT true,
    stamp text
);

-- The images that a sweep has seen in the collection.
CREATE TABLE classified_images (
    collection_id integer REFERENCES class_sweeps ON DELETE CASCADE,
    image_id bigint REFERENCES images ON DELETE CASCADE,
    PRIMARY KEY (collection_id, image_id)
);
CREATE INDEX classified_images_by_image ON classified_images (image_id);

-- What was learned from a collection's examples. The model is null with fewer than two taught classes.
CREATE TABLE classifiers (
    collection_id integer PRIMARY KEY REFERENCES class_sweeps ON DELETE CASCADE,
    key_version smallint NOT NULL,
    examples bigint NOT NULL,
    model bytea
);
ALTER TABLE classifiers ALTER model SET STORAGE EXTERNAL;

-- A collection's integral classification at one moment. Any of them can be made again.
CREATE UNLOGGED TABLE rankings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    cut jsonb NOT NULL,
    -- These three are null while it waits for a worker.
    stamp text,
    ranked_at timestamptz,
    classes jsonb
);
CREATE INDEX rankings_by_collection ON rankings (collection_id, id);
CREATE UNIQUE INDEX rankings_wanted ON rankings (collection_id, cut) WHERE ranked_at IS NULL;

-- Arrays of fixed-size entries. Uncompressed, so that a page of any order is a slice read at constant cost.
CREATE UNLOGGED TABLE ranking_arrays (
    ranking_id bigint REFERENCES rankings ON DELETE CASCADE,
    name text,
    entries bytea NOT NULL,
    PRIMARY KEY (ranking_id, name)
);
ALTER TABLE ranking_arrays ALTER entries SET STORAGE EXTERNAL;

-- The blur coefficient 1/K12. An image with no microclusters is blank, which is as blurred as can be.
CREATE FUNCTION blur(mc integer, cr integer, px integer) RETURNS double precision
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CASE WHEN cr > 0 THEN mc::float8 / cr ELSE px END;
CREATE INDEX images_by_blur ON images (blur(mc, cr, px), id);
