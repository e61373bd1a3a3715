-- Frames of an animation, or pages. Null for the images of release 0.1.0, which did not count them.
ALTER TABLE images ADD frames integer CHECK (frames > 0);
