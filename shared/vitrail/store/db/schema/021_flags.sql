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
