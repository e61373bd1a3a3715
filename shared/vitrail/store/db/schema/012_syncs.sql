ALTER TABLE lists
    ADD encoding text,
    ADD by_hand boolean NOT NULL DEFAULT false,  -- single URLs that a person named
    ADD usable_rows bigint;  -- set once the list has been read to its end

CREATE TYPE sync_state AS ENUM ('fetching', 'needs_confirmation', 'removing', 'done', 'declined', 'cancelled');

-- `store/crawl/syncs.py` explains the columns.
CREATE TABLE syncs (
    crawl_id integer PRIMARY KEY REFERENCES crawls ON DELETE CASCADE,
    state sync_state NOT NULL DEFAULT 'fetching',
    max_removal bigint,
    folders text[] NOT NULL DEFAULT '{}',
    unread text[] NOT NULL DEFAULT '{}',
    earlier_crawls integer[],
    earlier_ends bigint[],
    held bigint NOT NULL DEFAULT 0,
    question text,
    to_remove bigint,
    confirmed bigint,
    removed bigint,
    kept bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

INSERT INTO syncs (crawl_id, state, removed, earlier_crawls, earlier_ends)
SELECT id, 'done', removed, '{}', '{}' FROM crawls WHERE sync AND removed IS NOT NULL;
INSERT INTO syncs (crawl_id, state)
SELECT id, CASE state WHEN 'cancelled' THEN 'cancelled' ELSE 'fetching' END::sync_state
FROM crawls WHERE sync AND removed IS NULL;
INSERT INTO jobs (kind, subject, collection_id, stage)
SELECT 'sync', id, collection_id, 'comparing' FROM crawls
WHERE sync AND removed IS NULL AND state = 'running' AND pending = 0 AND loading_until IS NULL;
ALTER TABLE crawls DROP removed;

-- Finds the items that wait for an image. Rows that are fetched without trouble never enter it.
CREATE INDEX list_rows_lacking_by_item ON list_rows (crawl_id, left(item, 200))
    WHERE outcome IN ('failed', 'skipped', 'unusable') AND image_id IS NULL AND item IS NOT NULL;
