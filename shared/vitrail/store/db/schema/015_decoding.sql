-- Frames of an animation, or pages. Null for the images of release 0.1.0, which did not count them.
ALTER TABLE images ADD frames integer CHECK (frames > 0);

-- The images that release 0.1.0 may have misread. Each is read once more when it is added or refreshed again.
CREATE TABLE doubtful_images (
    image_id bigint PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    screened boolean NOT NULL DEFAULT false  -- its thumbnail has been looked at, and the doubt stands
);
INSERT INTO doubtful_images SELECT id FROM images WHERE format <> 'jpeg';
