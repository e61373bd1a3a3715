-- A column may change what a column taught, but not what a person did. Earlier examples count as a person's.
ALTER TABLE class_members ADD from_column boolean NOT NULL DEFAULT false;
