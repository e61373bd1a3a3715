-- How far each backfill has come. `store/jobs/backfills.py` explains the columns. It can be lost at any time.
CREATE UNLOGGED TABLE backfills (
    kind text,
    subject bigint,
    definition text NOT NULL,
    began_revision text,
    began_last_id bigint NOT NULL DEFAULT 0,
    done_revision text,
    done_last_id bigint NOT NULL DEFAULT 0,
    pending bigint,
    counted_at timestamptz,
    PRIMARY KEY (kind, subject)
);
