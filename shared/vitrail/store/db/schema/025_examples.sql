-- A column may change what a column taught, but not what a person did. Earlier examples count as a person's.
ALTER TABLE class_members ADD from_column boolean NOT NULL DEFAULT false;

-- Images that a person said are not examples, so that a column does not make them examples again.
CREATE TABLE withdrawn_examples (
    collection_id integer REFERENCES collections ON DELETE CASCADE,
    image_id bigint REFERENCES images ON DELETE CASCADE,
    PRIMARY KEY (image_id, collection_id)
);
