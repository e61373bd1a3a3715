ALTER TABLE collections ADD objects boolean NOT NULL DEFAULT false;
ALTER TABLE duplicate_jobs ADD objects_in integer[] NOT NULL DEFAULT '{}';

-- All the local features of an image, for the collections that have objects on.
CREATE TABLE object_keys (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    version smallint,
    key bytea NOT NULL,  -- an array of `vision.objects.features.FEATURE`
    PRIMARY KEY (image_id, version)
);
ALTER TABLE object_keys ALTER key SET STORAGE PLAIN;
CREATE TRIGGER add_segment AFTER INSERT ON object_keys REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION add_segment();
