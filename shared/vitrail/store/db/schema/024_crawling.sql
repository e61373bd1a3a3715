-- Origin queues that have had a turn stand in a line of their own, apart from those that wait for their first.
ALTER TABLE origin_queues ADD started boolean NOT NULL DEFAULT false;
DROP INDEX origin_queues_in_turn;
CREATE INDEX origin_queues_in_turn ON origin_queues (crawl_id, started, due_at);

ALTER TABLE queue ADD cookies text;  -- those that its redirects have set
ALTER TABLE crawls ADD robots_after timestamptz;  -- a retry wants robots.txt as it is since then

-- What a browser would send along for an image of a web page. It is kept until the image is indexed.
CREATE TABLE referrals (
    crawl_id integer REFERENCES crawls ON DELETE CASCADE,
    url_digest uuid,
    page text NOT NULL,  -- its address after any redirects
    policy text NOT NULL,
    cookies text,
    PRIMARY KEY (crawl_id, url_digest)
);

ALTER TYPE sync_state ADD VALUE 'failed';
ALTER TABLE syncs ADD error text;
