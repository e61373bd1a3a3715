-- A JPEG's size at a standard quality, which tells real detail from enlargement.
-- Null for other formats, and for the images of release 0.1.0.
ALTER TABLE images ADD standard_bytes bigint;

-- The share of detail that is as fine as the pixels, for the same purpose. See vision/decode/fine_detail.py.
ALTER TABLE images ADD fine_detail real;
