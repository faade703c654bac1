-- What belongs to the pool as a whole. It has one row.
CREATE TABLE pool (
    one        boolean PRIMARY KEY DEFAULT true CHECK (one),
    epoch      uuid    NOT NULL DEFAULT gen_random_uuid(), -- changes when the database is found to have lost data
    version    text    NOT NULL DEFAULT '',                -- of the front's program
    paused     bytea   NOT NULL DEFAULT '',                -- who has paused the queue, and why
    cap_cost   float8  NOT NULL DEFAULT 0,                 -- 0 is no cap
    cap_tokens bigint  NOT NULL DEFAULT 0,
    terms      bytea   NOT NULL DEFAULT ''                 -- the front's settings that hold on every machine
);
INSERT INTO pool DEFAULT VALUES;

CREATE TABLE machines (
    id        uuid        PRIMARY KEY,
    name      text        NOT NULL,
    front     boolean     NOT NULL,
    version   text        NOT NULL,
    session   bigint      NOT NULL, -- rises with each start of its service
    draining  boolean     NOT NULL DEFAULT false,
    forgotten boolean     NOT NULL DEFAULT false,
    seen      timestamptz NOT NULL DEFAULT now(),
    report    bytea       NOT NULL DEFAULT '',

    spent_cost   float8  NOT NULL DEFAULT 0, -- in the 24 hours before it was seen
    spent_tokens bigint  NOT NULL DEFAULT 0,
    share_cost   float8  NOT NULL DEFAULT 0,
    share_tokens bigint  NOT NULL DEFAULT 0,
    closed       boolean NOT NULL DEFAULT true,  -- it spends nothing until it books a share
    stopped      boolean NOT NULL DEFAULT false, -- it has used up its share, or knows that the pool is at a cap
    serial       bigint  NOT NULL DEFAULT 0      -- of its last booking
);
CREATE UNIQUE INDEX one_of_each_name ON machines (lower(name)) WHERE NOT forgotten;
CREATE UNIQUE INDEX one_front ON machines (front) WHERE front AND NOT forgotten;

-- How much of the caps no other machine may have. An open share stays booked however long its machine is silent.
CREATE VIEW bookings AS
SELECT id,
    CASE WHEN NOT closed THEN greatest(share_cost, spent_cost) WHEN seen > now() - interval '24h' THEN spent_cost ELSE 0 END
        AS cost,
    CASE WHEN NOT closed THEN greatest(share_tokens, spent_tokens) WHEN seen > now() - interval '24h' THEN spent_tokens ELSE 0 END
        AS tokens
FROM machines;

-- A run is written only by its holder. It passes to another by a claim, or when its holder is forgotten,
-- and is then 'claimed' or 'inherited' until the new holder has stored it and says so.
CREATE SEQUENCE versions;
CREATE TABLE runs (
    id      text    PRIMARY KEY,
    holder  uuid    NOT NULL REFERENCES machines,
    status  text    NOT NULL CHECK (status IN ('held', 'offered', 'claimed', 'inherited')),
    serial  bigint  NOT NULL, -- of the holder's last write, so that one which arrives late changes nothing
    version bigint  NOT NULL DEFAULT nextval('versions'),
    unread  boolean NOT NULL, -- the front has yet to store this version

    inherited_from text NOT NULL DEFAULT '',

    live    boolean NOT NULL,
    begun   boolean NOT NULL, -- some machine has claimed it
    attempt bigint  NOT NULL,
    cancel  bytea,            -- for that attempt; NULL if there is none
    work    text    NOT NULL, -- see drivers
    repo    text    NOT NULL,

    pinned boolean NOT NULL, -- only its holder may claim the offer
    needs  text[]  NOT NULL, -- what a machine must have
    risks  text[]  NOT NULL, -- what it must not have found at fault
    rank   integer NOT NULL,
    since  bigint  NOT NULL,

    -- These are bytes, since jsonb refuses a NUL.
    run     bytea NOT NULL,
    request bytea
);
CREATE INDEX offers ON runs (rank, since, id) WHERE status = 'offered';
CREATE INDEX unread ON runs (version) WHERE unread;
CREATE INDEX to_act_on ON runs (holder) WHERE status IN ('claimed', 'inherited') OR cancel IS NOT NULL;
CREATE INDEX runs_by_holder ON runs (holder);
CREATE INDEX runs_by_version ON runs (version);

CREATE TABLE events (
    run   text    NOT NULL,
    n     integer NOT NULL, -- the first is 1
    event bytea   NOT NULL,
    PRIMARY KEY (run, n)
);

-- Which run may drive each piece of work. The key is what keeps two claims from both succeeding.
CREATE TABLE drivers (
    work text PRIMARY KEY,
    run  text NOT NULL
);
CREATE INDEX drivers_by_run ON drivers (run);

-- Calls between machines. They are worthless after a crash, and transcripts must not reach a backup, so they are not logged.
CREATE UNLOGGED TABLE mail (
    id        uuid        PRIMARY KEY,
    sender    uuid        NOT NULL,
    recipient uuid        NOT NULL,
    sent      timestamptz NOT NULL DEFAULT now(),
    letter    bytea       NOT NULL,
    taken     boolean     NOT NULL DEFAULT false,
    reply     bytea
);

-- Returns the caller's row, and fails if the caller may no longer act for that machine.
CREATE FUNCTION caller(me uuid, my_session bigint) RETURNS machines LANGUAGE plpgsql AS $$
DECLARE m machines;
BEGIN
    SELECT * INTO m FROM machines
    WHERE id = me AND session = my_session AND NOT forgotten AND version = (SELECT version FROM pool);
    IF NOT FOUND THEN
        RAISE EXCEPTION 'this service must join the pool again';
    END IF;
    RETURN m;
END $$;

-- Writes a run, and reports whether that was allowed.
CREATE FUNCTION publish(
    me uuid, my_session bigint, p_serial bigint, p_id text, p_status text,
    p_live boolean, p_begun boolean, p_attempt bigint, p_work text, p_drives boolean, p_repo text,
    p_pinned boolean, p_needs text[], p_risks text[], p_rank integer, p_since bigint,
    p_run bytea, p_request bytea, p_skipped integer, p_events bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE m machines := caller(me, my_session);
BEGIN
    INSERT INTO runs AS r (id, holder, status, serial, unread, live, begun, attempt, work, repo,
        pinned, needs, risks, rank, since, run, request)
    VALUES (p_id, me, p_status, p_serial, NOT m.front, p_live, p_begun, p_attempt, p_work, p_repo,
        p_pinned, coalesce(p_needs, '{}'), coalesce(p_risks, '{}'), p_rank, p_since, p_run, p_request)
    ON CONFLICT (id) DO UPDATE SET
        holder = me, status = p_status, serial = p_serial, version = excluded.version, unread = excluded.unread,
        live = p_live, begun = p_begun, attempt = p_attempt, work = p_work, repo = p_repo,
        cancel = CASE WHEN p_live AND r.attempt >= p_attempt THEN r.cancel END, -- A claim may move an attempt's start back.
        pinned = p_pinned, needs = excluded.needs, risks = excluded.risks, rank = p_rank, since = p_since,
        run = p_run, request = coalesce(p_request, r.request)
    WHERE CASE WHEN r.holder = me
        -- A claim may have been made unheard, and must not be undone by a repetition of the offer.
        THEN r.serial < p_serial AND r.status <> 'inherited' AND NOT (r.status = 'claimed' AND p_status = 'offered')
        -- A database that was restored has forgotten the claim, and the machine that has begun the run keeps it.
        ELSE p_begun AND NOT r.begun
    END;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    INSERT INTO events SELECT p_id, p_skipped + n, event FROM unnest(p_events) WITH ORDINALITY AS e (event, n)
    ON CONFLICT DO NOTHING;
    DELETE FROM drivers WHERE run = p_id AND NOT (p_drives AND work = p_work);
    IF p_drives THEN
        INSERT INTO drivers VALUES (p_work, p_id) ON CONFLICT DO NOTHING;
    END IF;
    IF p_status = 'offered' THEN
        NOTIFY offers;
    END IF;
    IF NOT m.front THEN
        NOTIFY news;
    END IF;
    RETURN true;
END $$;

-- Takes an offer back, and reports whether the caller still holds the run.
-- A run that is missing gets a row, or an offer that is still on its way could be claimed after all.
CREATE FUNCTION withdraw(me uuid, my_session bigint, p_serial bigint, p_id text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM caller(me, my_session);
    INSERT INTO runs AS r (id, holder, status, serial, unread, live, begun, attempt, work, repo,
        pinned, needs, risks, rank, since, run)
    VALUES (p_id, me, 'held', p_serial, false, true, false, 0, '', '', false, '{}', '{}', 0, 0, '')
    ON CONFLICT (id) DO UPDATE SET status = 'held', serial = p_serial
    WHERE r.holder = me AND r.serial < p_serial AND r.status <> 'inherited';
    RETURN FOUND;
END $$;

CREATE FUNCTION may_claim(r runs, m machines, has text[], faults text[]) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT r.cancel IS NULL AND r.needs <@ has
        AND CASE WHEN r.pinned THEN r.holder = m.id ELSE NOT m.draining AND NOT r.risks && faults END
$$;

-- Gives the caller the first offer that it may have, and reports whether there was one.
CREATE FUNCTION claim(me uuid, my_session bigint, p_serial bigint, has text[], faults text[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    m machines := caller(me, my_session);
    chosen record;
BEGIN
    IF (SELECT paused FROM pool) <> '' THEN
        RETURN false;
    END IF;
    SELECT r.id, r.work INTO chosen FROM runs r
    WHERE r.status = 'offered' AND may_claim(r, m, has, faults)
        AND NOT EXISTS (SELECT FROM drivers d WHERE d.work = r.work AND d.run <> r.id)
    ORDER BY r.rank, r.since, r.id LIMIT 1
    FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    INSERT INTO drivers AS d VALUES (chosen.work, chosen.id)
    ON CONFLICT (work) DO UPDATE SET run = d.run WHERE d.run = chosen.id;
    IF NOT FOUND THEN -- Another run of the same work has been claimed this very moment.
        RETURN false;
    END IF;
    UPDATE runs SET
        serial = CASE WHEN holder = me THEN greatest(serial, p_serial) ELSE p_serial END,
        holder = me, status = 'claimed', begun = true, version = nextval('versions'), unread = NOT m.front
    WHERE id = chosen.id;
    NOTIFY news;
    RETURN true;
END $$;

-- Books as much of a wanted share as the caps allow, and never less than the caller may already be spending.
CREATE FUNCTION book(
    me uuid, my_session bigint, p_serial bigint, p_closed boolean, p_spent_cost float8, p_spent_tokens bigint,
    want_cost float8, want_tokens bigint, has_cost float8, has_tokens bigint,
    OUT granted_cost float8, OUT granted_tokens bigint
) LANGUAGE plpgsql AS $$
DECLARE caps pool;
BEGIN
    PERFORM caller(me, my_session);
    SELECT * INTO caps FROM pool FOR UPDATE; -- Without the lock, two machines could both be given the last dollar.
    SELECT greatest(has_cost, least(want_cost, caps.cap_cost - coalesce(sum(cost), 0))),
           greatest(has_tokens, least(want_tokens, caps.cap_tokens - coalesce(sum(tokens), 0)))
    INTO granted_cost, granted_tokens FROM bookings WHERE id <> me;
    UPDATE machines SET serial = p_serial, closed = p_closed, spent_cost = p_spent_cost, spent_tokens = p_spent_tokens,
        share_cost = granted_cost, share_tokens = granted_tokens
    WHERE id = me AND serial < p_serial;
END $$;
