-- The free bytes beyond the reserve, as last reported by a process that sees PostgreSQL's disk.
CREATE UNLOGGED TABLE disk_reports (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    room bigint NOT NULL,
    reported_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 10);

-- A process that sees the disk measures it for each transaction. Null if none does.
CREATE FUNCTION disk_room() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE measured text := current_setting('vitrail.room', true);
BEGIN
    IF measured <> '' THEN
        RETURN measured::bigint;
    END IF;
    RETURN (SELECT room FROM disk_reports WHERE reported_at > now() - interval '1 hour');
END $$;

-- Each table gets this as a trigger when the migrations end. See store/db/reserve.py.
CREATE FUNCTION keep_reserve() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- What another trigger inserts belongs to a change that was allowed, such as a delete.
    IF disk_room() <= 0 AND pg_trigger_depth() = 1
            AND current_setting('vitrail.may_use_reserve', true) IS DISTINCT FROM 'on' THEN
        RAISE disk_full USING MESSAGE = 'only the reserve is left on the disk';
    END IF;
    RETURN NULL;
END $$;
