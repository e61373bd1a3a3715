CREATE TYPE duplicate_state AS ENUM ('running', 'paused', 'failed', 'done');
-- A job is at one step, and each of its members waits for one.
CREATE TYPE duplicate_step AS ENUM ('listing', 'collapsing', 'matching', 'linking', 'grouping', 'done');

-- Asking the same question again reruns the same job, which remembers what it has checked.
CREATE TABLE duplicate_jobs (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id integer NOT NULL REFERENCES collections ON DELETE CASCADE,
    against_id integer REFERENCES collections ON DELETE CASCADE CHECK (against_id <> collection_id),
    level text NOT NULL CHECK (level IN ('fast', 'thorough')),
    state duplicate_state NOT NULL DEFAULT 'running',
    error text,
    step duplicate_step NOT NULL DEFAULT 'listing',
    epoch integer NOT NULL DEFAULT 0,  -- rises with each change of step; work claimed before it is void
    step_done bigint NOT NULL DEFAULT 0,
    step_total bigint NOT NULL DEFAULT 0,
    images bigint NOT NULL DEFAULT 0,
    new bigint NOT NULL DEFAULT 0,
    groups bigint,
    copies bigint,
    started_at timestamptz NOT NULL DEFAULT now(),
    worked_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz,
    UNIQUE NULLS NOT DISTINCT (collection_id, against_id, level)
) WITH (fillfactor = 50);

-- `twin_of` and `best_id` have no foreign key: a member whose image there has gone is checked again.
CREATE TABLE duplicate_members (
    image_id bigint REFERENCES images ON DELETE CASCADE,
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    step duplicate_step NOT NULL,
    turn bigint GENERATED ALWAYS AS IDENTITY,  -- a member collapses only into one whose turn came earlier
    claimed_until timestamptz NOT NULL DEFAULT '-infinity',
    twin_of bigint,  -- the near-identical image that is matched in its place
    family bigint,  -- the lowest id that confirmed pairs connect it with
    best_id bigint,  -- its group's best image, which may be itself
    own boolean NOT NULL,  -- in the job's collection
    other boolean NOT NULL,  -- in the collection that it is checked against
    listed boolean NOT NULL DEFAULT false,  -- its group is worth showing
    PRIMARY KEY (image_id, job_id)
);
CREATE INDEX duplicate_members_in_turn ON duplicate_members (job_id, turn);
CREATE INDEX duplicate_members_waiting ON duplicate_members (job_id, step, turn) WHERE step <> 'done';
CREATE INDEX duplicate_members_by_family ON duplicate_members (family) WHERE family IS NOT NULL;
CREATE INDEX duplicate_members_by_best ON duplicate_members (best_id) WHERE best_id IS NOT NULL;
CREATE INDEX duplicate_members_listed ON duplicate_members (job_id, best_id) WHERE listed;

-- Every pair that has been compared, so that none is compared again.
CREATE TABLE duplicate_pairs (
    low bigint REFERENCES images ON DELETE CASCADE,
    high bigint REFERENCES images ON DELETE CASCADE CHECK (low < high),
    job_id integer REFERENCES duplicate_jobs ON DELETE CASCADE,
    copies boolean NOT NULL,
    PRIMARY KEY (low, high, job_id)
);
CREATE INDEX duplicate_pairs_by_high ON duplicate_pairs (high);
CREATE INDEX duplicate_pairs_by_job ON duplicate_pairs (job_id);
