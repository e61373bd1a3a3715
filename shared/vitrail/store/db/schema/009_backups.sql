-- Backups find our tables by this comment. The tables of later steps get it as they are made.
DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{
        collections, images, thumbnails, search_keys, copy_keys, coefficient_keys, urls, crawls, key_versions,
        lists, list_rows, workers, windows, slots, queue, lanes, origins, robots, waiting_files, image_counts,
        queries, duplicate_jobs, duplicate_members, duplicate_pairs, classes, class_members, class_sweeps,
        classified_images, classifiers, rankings, ranking_arrays, fetch_rules, tallies
    }'::text[] LOOP
        EXECUTE format('COMMENT ON TABLE %I IS %L', name, 'Vitrail');
    END LOOP;
END $$;

-- A restore by release 0.1.0 doubled these counts.
UPDATE classes SET (images, examples) = (
    SELECT count(*), count(taught_at) FROM class_members WHERE class_id = classes.id);
