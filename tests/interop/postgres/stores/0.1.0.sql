--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: chatpost; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA chatpost;


--
-- Name: body; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.body AS (
	format integer,
	content bytea,
	wire bytea
);


--
-- Name: status; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.status AS (
	standing smallint,
	state text,
	at bigint,
	progress bytea
);


--
-- Name: addition; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.addition AS (
	txn integer,
	book smallint,
	account text,
	lane bytea,
	key bytea,
	event bigint,
	files text[],
	created bigint,
	body chatpost.body,
	status chatpost.status,
	if_first chatpost.status
);


--
-- Name: effect; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.effect AS (
	txn integer,
	verb text,
	name text,
	key bytea,
	value bytea,
	number bigint,
	expires bigint
);


--
-- Name: fence; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.fence AS (
	txn integer,
	seat text,
	epoch bigint
);


--
-- Name: guard; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.guard AS (
	txn integer,
	book smallint,
	id bigint,
	revision bigint
);


--
-- Name: revision; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.revision AS (
	txn integer,
	id bigint,
	status chatpost.status,
	lane bytea,
	body chatpost.body
);


--
-- Name: verdicts; Type: TYPE; Schema: chatpost; Owner: -
--

CREATE TYPE chatpost.verdicts AS (
	fenced integer[],
	stale integer[],
	places bigint[],
	ids bigint[],
	firsts boolean[]
);


--
-- Name: add(chatpost.addition[], integer[]); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.add(additions chatpost.addition[], refused integer[], OUT places bigint[], OUT ids bigint[], OUT firsts boolean[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH placed AS MATERIALIZED (
        SELECT a.*, nextval('chatpost.ids') AS id, (a.if_first).state IS NOT NULL AND (
            SELECT r.id FROM chatpost.record r
            WHERE r.standing = 0 AND r.account = a.account AND r.book = a.book AND r.lane = a.lane
            ORDER BY r.account, r.book, r.lane, r.id LIMIT 1
        ) IS NULL AS is_first
        FROM unnest(additions) WITH ORDINALITY a
        WHERE a.txn <> ALL (refused) AND (a.key IS NULL OR
            (SELECT r.id FROM chatpost.record r WHERE r.key = a.key AND r.book = a.book) IS NULL)
    ), records AS (
        INSERT INTO chatpost.record
        SELECT id, 0, event, created, (s).at, book, (s).standing, (body).format, account, (s).state,
            lane, key, (s).progress, (body).content, (body).wire
        FROM (SELECT *, CASE WHEN is_first THEN if_first ELSE status END AS s FROM placed) p
    ), uses AS (
        INSERT INTO chatpost.file_use SELECT id, unnest(files) FROM placed ON CONFLICT DO NOTHING
    )
    SELECT coalesce(array_agg(ordinality), '{}'), coalesce(array_agg(id), '{}'),
        coalesce(array_agg(is_first), '{}')
    INTO places, ids, firsts FROM placed;
END $$;


--
-- Name: add_staged(); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.add_staged() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM chatpost.lock();
    IF EXISTS (
        SELECT FROM chatpost.record r
        WHERE r.key = (NEW.addition).key AND r.book = 0 AND position(NEW.likeness IN r.progress) = 0
    ) THEN
        RAISE unique_violation USING MESSAGE = 'chatpost: the key was used for a different message';
    END IF;
    BEGIN
        PERFORM chatpost.add(ARRAY[NEW.addition], '{}');
    EXCEPTION WHEN unique_violation THEN
        -- The snapshot is older than the key, so only a new one can tell if the message is the same.
        RAISE serialization_failure USING MESSAGE = 'chatpost: the key was used meanwhile';
    END;
    PERFORM pg_notify('chatpost', NEW.change);
    DELETE FROM chatpost.staged WHERE id = NEW.id;
    RETURN NULL;
END $$;


--
-- Name: apply(uuid, bigint, chatpost.fence[], chatpost.guard[], chatpost.revision[], chatpost.addition[], chatpost.effect[]); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.apply(writer_id uuid, group_number bigint, fences chatpost.fence[], guards chatpost.guard[], revisions chatpost.revision[], additions chatpost.addition[], effects chatpost.effect[]) RETURNS chatpost.verdicts
    LANGUAGE plpgsql
    AS $$
DECLARE
    v chatpost.verdicts;
    refused integer[];
    u chatpost.revision;
    e chatpost.effect;
BEGIN
    PERFORM chatpost.lock();
    SELECT (w.verdicts).* INTO v FROM chatpost.writer w
    WHERE w.id = writer_id AND w.number >= group_number;
    IF FOUND THEN
        RETURN v;
    END IF;

    SELECT
        ARRAY(SELECT f.txn FROM unnest(fences) f WHERE f.epoch IS DISTINCT FROM
            (SELECT l.epoch FROM chatpost.lease l WHERE l.seat = f.seat)),
        ARRAY(SELECT g.txn FROM unnest(guards) g WHERE g.revision IS DISTINCT FROM
            (SELECT r.revision FROM chatpost.record r WHERE r.id = g.id AND r.book = g.book))
    INTO v.fenced, v.stale;
    refused := v.fenced || v.stale;

    -- One by one: a join that was planned for an empty table would read all of it.
    FOREACH u IN ARRAY revisions LOOP
        CONTINUE WHEN u.txn = ANY (refused);
        UPDATE chatpost.record r SET
            revision = r.revision + 1, standing = (u.status).standing, state = (u.status).state,
            at = (u.status).at, progress = (u.status).progress, lane = coalesce(u.lane, r.lane),
            format = coalesce((u.body).format, r.format),
            content = coalesce((u.body).content, r.content), wire = coalesce((u.body).wire, r.wire)
        WHERE r.id = u.id;
    END LOOP;
    IF cardinality(additions) > 0 THEN
        SELECT * INTO v.places, v.ids, v.firsts FROM chatpost.add(additions, refused);
    END IF;

    FOREACH e IN ARRAY effects LOOP
        CONTINUE WHEN e.txn = ANY (refused);
        CASE e.verb
        WHEN 'announce' THEN
            PERFORM pg_notify('chatpost', e.name);
        WHEN 'put' THEN
            INSERT INTO chatpost.value VALUES (e.name, e.key, e.value, e.expires)
            ON CONFLICT (account, key) DO UPDATE SET value = e.value, expires = e.expires;
        WHEN 'remove' THEN
            DELETE FROM chatpost.value WHERE account = e.name AND key = e.key;
        WHEN 'clear' THEN
            DELETE FROM chatpost.value
            WHERE account = e.name AND key >= e.key AND key < e.key || decode('ff', 'hex');
        WHEN 'erase' THEN
            PERFORM chatpost.erase(ARRAY[e.number]);
        WHEN 'put_chunk' THEN
            INSERT INTO chatpost.file_chunk VALUES (e.name, e.number, e.expires, e.value)
            ON CONFLICT (file, number) DO UPDATE SET bytes = e.value;
        WHEN 'use_file' THEN
            INSERT INTO chatpost.file_use VALUES (e.number, e.name) ON CONFLICT DO NOTHING;
        WHEN 'release_files' THEN
            PERFORM chatpost.release_files(ARRAY[e.number]);
        END CASE;
    END LOOP;

    INSERT INTO chatpost.writer VALUES (writer_id, group_number, now(), v)
    ON CONFLICT (id) DO UPDATE SET number = group_number, written = now(), verdicts = v;
    RETURN v;
END $$;


--
-- Name: beat(uuid, bigint, text[], text[], text[]); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.beat(worker_id uuid, life_ms bigint, held text[], present text[], wanted text[]) RETURNS TABLE(id uuid, alive boolean, attends boolean, holds text[], wants text[])
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
BEGIN
    INSERT INTO chatpost.worker
    VALUES (worker_id, clock_timestamp() + life_ms * interval '1 ms', present, wanted)
    ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, presences = present, wants = wanted;
    UPDATE chatpost.lease SET worker = NULL WHERE worker = worker_id AND seat <> ALL (held);
    IF FOUND THEN
        PERFORM pg_notify('chatpost_leases', '');
    END IF;
    RETURN QUERY
        SELECT w.id, w.expires > clock_timestamp(), cardinality(w.presences) > 0,
            ARRAY(SELECT l.seat FROM chatpost.lease l WHERE l.worker = w.id), w.wants
        FROM chatpost.worker w;
    IF cardinality(held || present || wanted) = 0 THEN
        DELETE FROM chatpost.worker WHERE id = worker_id;
    END IF;
END $$;


--
-- Name: enqueue(text); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.enqueue(message text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';
    INSERT INTO chatpost.staged (addition, likeness, change)
    SELECT addition, likeness, change FROM json_populate_record(NULL::chatpost.staged, message::json)
$$;


--
-- Name: erase(bigint[]); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.erase(ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE chatpost.record SET format = NULL, content = NULL, wire = NULL WHERE id = ANY (ids);
    PERFORM chatpost.release_files(ids);
END $$;


--
-- Name: lock(); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.lock() RETURNS void
    LANGUAGE sql
    AS $$SELECT pg_advisory_xact_lock(7163082403046224756)$$;


--
-- Name: prune(boolean, bigint); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.prune(erased boolean, cutoff bigint) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    aged bigint[];
BEGIN
    PERFORM chatpost.lock();
    aged := ARRAY(
        SELECT r.id FROM chatpost.record r
        WHERE r.standing = 2 AND (r.format IS NULL) = erased AND r.at < cutoff
            AND NOT EXISTS (SELECT FROM chatpost.record e WHERE e.id = r.event AND e.standing < 2)
        ORDER BY (r.format IS NULL), r.at LIMIT 1000);
    DELETE FROM chatpost.record WHERE id = ANY (aged) AND (erased OR key IS NULL);
    PERFORM chatpost.erase(aged);
    RETURN cardinality(aged);
END $$;


--
-- Name: release_files(bigint[]); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.release_files(records bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    released text;
BEGIN
    FOR released IN DELETE FROM chatpost.file_use WHERE record = ANY (records) RETURNING file LOOP
        DELETE FROM chatpost.file_chunk
        WHERE file = released AND NOT EXISTS (SELECT FROM chatpost.file_use WHERE file = released);
    END LOOP;
END $$;


--
-- Name: take(uuid, text); Type: FUNCTION; Schema: chatpost; Owner: -
--

CREATE FUNCTION chatpost.take(worker_id uuid, wanted text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    granted bigint;
BEGIN
    PERFORM chatpost.lock();
    -- The row lock settles a race with the holder's own beat one way or the other.
    IF (SELECT expires FROM chatpost.worker
        WHERE id = (SELECT worker FROM chatpost.lease WHERE seat = wanted) FOR SHARE
    ) > clock_timestamp() THEN
        RETURN NULL;
    END IF;
    INSERT INTO chatpost.lease AS l VALUES (wanted, 1, worker_id)
    ON CONFLICT (seat) DO UPDATE SET epoch = l.epoch + 1, worker = worker_id
    RETURNING epoch INTO granted;
    RETURN granted;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: file_chunk; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.file_chunk (
    file text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    expires bigint NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY chatpost.file_chunk ALTER COLUMN bytes SET STORAGE EXTERNAL;


--
-- Name: file_use; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.file_use (
    record bigint NOT NULL,
    file text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: ids; Type: SEQUENCE; Schema: chatpost; Owner: -
--

CREATE SEQUENCE chatpost.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: lease; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.lease (
    seat text NOT NULL,
    epoch bigint NOT NULL,
    worker uuid
);


--
-- Name: migration; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.migration (
    number integer NOT NULL
);


--
-- Name: record; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.record (
    id bigint NOT NULL,
    revision bigint NOT NULL,
    event bigint,
    created bigint NOT NULL,
    at bigint NOT NULL,
    book smallint NOT NULL,
    standing smallint NOT NULL,
    format integer,
    account text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    lane bytea NOT NULL,
    key bytea,
    progress bytea NOT NULL,
    content bytea,
    wire bytea
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='5000');


--
-- Name: staged; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE UNLOGGED TABLE chatpost.staged (
    id bigint NOT NULL,
    addition chatpost.addition NOT NULL,
    likeness bytea,
    change text NOT NULL
);


--
-- Name: staged_id_seq; Type: SEQUENCE; Schema: chatpost; Owner: -
--

ALTER TABLE chatpost.staged ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME chatpost.staged_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: value; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.value (
    account text NOT NULL COLLATE pg_catalog."C",
    key bytea NOT NULL,
    value bytea NOT NULL,
    expires bigint
);


--
-- Name: worker; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.worker (
    id uuid NOT NULL,
    expires timestamp with time zone NOT NULL,
    presences text[] NOT NULL,
    wants text[] NOT NULL
);


--
-- Name: writer; Type: TABLE; Schema: chatpost; Owner: -
--

CREATE TABLE chatpost.writer (
    id uuid NOT NULL,
    number bigint NOT NULL,
    written timestamp with time zone NOT NULL,
    verdicts chatpost.verdicts NOT NULL
);


--
-- Data for Name: file_chunk; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.file_chunk (file, number, expires, bytes) FROM stdin;
17ec4431-b5d6-4253-a416-b95e073a8393	0	4952509572798	\\x66696c65
\.


--
-- Data for Name: file_use; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.file_use (record, file) FROM stdin;
6	17ec4431-b5d6-4253-a416-b95e073a8393
\.


--
-- Data for Name: lease; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.lease (seat, epoch, worker) FROM stdin;
sender/a	1	\N
receiver/a	1	\N
\.


--
-- Data for Name: migration; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.migration (number) FROM stdin;
1
\.


--
-- Data for Name: record; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.record (id, revision, event, created, at, book, standing, format, account, state, lane, key, progress, content, wire) FROM stdin;
1	1	\N	1798909572637	1798909572686	0	2	1	a	sent	\\x63686174	\\x6b657074	\\x7b227374657073223a5b7b22616374696f6e223a7b22706f7374223a307d2c227374617465223a7b22646f6e65223a7b226964223a2231227d7d2c22617474656d707473223a317d5d2c2265787069726573223a313739383939353937323633362c22626567616e223a313739383930393537323633372c22656e64223a2272616e222c22646967657374223a31363638363539393035363331353030343535367d	\\x7b22746f223a7b226163636f756e74223a2261222c22636f6e766572736174696f6e223a7b2263686174223a2263686174227d7d2c226368616e6e656c223a227363726970746564222c227061796c6f616473223a5b7b2274657874223a7b22626f6479223a2273656e74222c22666f726d6174223a226d61726b646f776e227d7d5d7d	\\x5b7b226b696e64223a2274657874222c226b6579223a2261393830626437612d366536302d343761632d386539622d326131376164613565336261222c22626f6479223a2273656e74227d5d
2	1	\N	1798909572690	1798909572691	0	1	1	a	failed	\\x63686174	\N	\\x7b227374657073223a5b7b22616374696f6e223a7b22706f7374223a307d2c227374617465223a226661696c6564222c22617474656d707473223a312c227365746261636b73223a312c226661696c757265223a7b226b696e64223a227065726d697373696f6e222c226365727461696e7479223a226e6f745f706f73746564222c2264657461696c223a2272656675736564227d7d5d2c2265787069726573223a313739383939353937323639302c22626567616e223a313739383930393537323639302c22656e64223a2272616e227d	\\x7b22746f223a7b226163636f756e74223a2261222c22636f6e766572736174696f6e223a7b2263686174223a2263686174227d7d2c226368616e6e656c223a227363726970746564222c227061796c6f616473223a5b7b2274657874223a7b22626f6479223a22756e73656e74222c22666f726d6174223a226d61726b646f776e227d7d5d7d	\\x5b7b226b696e64223a2274657874222c226b6579223a2263373836326532382d343431332d343031372d626161362d333935346139313361356562222c22626f6479223a22756e73656e74227d5d
3	1	\N	1798909572693	1798909572700	0	1	1	a	unknown_after_send	\\x63686174	\N	\\x7b227374657073223a5b7b22616374696f6e223a7b22706f7374223a307d2c227374617465223a22756e6b6e6f776e222c22617474656d707473223a312c227365746261636b73223a312c226661696c757265223a7b226b696e64223a227472616e7369656e74222c226365727461696e7479223a226d617962655f706f73746564222c2264657461696c223a225265736574227d7d5d2c2265787069726573223a313739383939353937323639322c22626567616e223a313739383930393537323639332c22656e64223a2272616e227d	\\x7b22746f223a7b226163636f756e74223a2261222c22636f6e766572736174696f6e223a7b2263686174223a2263686174227d7d2c226368616e6e656c223a227363726970746564222c227061796c6f616473223a5b7b2274657874223a7b22626f6479223a22756e73656e74222c22666f726d6174223a226d61726b646f776e227d7d5d7d	\\x5b7b226b696e64223a2274657874222c226b6579223a2237663561313763382d323136622d343463632d623963312d313335313666643539316136222c22626f6479223a22756e73656e74227d5d
4	0	\N	1798909572715	0	1	0	1	a	running	\\x696e626f78	\\x6109626f742d3109696e2d3009696e626f78	\\x7b22617474656d707473223a312c2272756e6e6572223a2236633065356233322d623166352d343065632d623435332d633464396135333136376265227d	\\x7b226576656e74223a7b22636f6e766572736174696f6e223a7b2263686174223a22696e626f78227d2c226d6573736167655f6964223a22696e2d30222c2273656e646572223a7b226964223a22616e6e227d2c2274657874223a2272756e6e696e67227d7d	\\x7b22636f6e766572736174696f6e223a7b2263686174223a22696e626f78227d2c226d6573736167655f6964223a22696e2d30222c2273656e646572223a7b226964223a22616e6e227d2c2274657874223a2272756e6e696e67227d
5	0	\N	1798909572715	0	1	0	1	a	pending	\\x696e626f78	\\x6109626f742d3109696e2d3109696e626f78	\\x7b7d	\\x7b226576656e74223a7b22636f6e766572736174696f6e223a7b2263686174223a22696e626f78227d2c226d6573736167655f6964223a22696e2d31222c2273656e646572223a7b226964223a22616e6e227d2c2274657874223a2270656e64696e67227d7d	\\x7b22636f6e766572736174696f6e223a7b2263686174223a22696e626f78227d2c226d6573736167655f6964223a22696e2d31222c2273656e646572223a7b226964223a22616e6e227d2c2274657874223a2270656e64696e67227d
6	0	\N	1798909572843	0	0	0	1	a	queued	\\x63686174	\N	\\x7b227374657073223a5b7b22616374696f6e223a7b22706f7374223a307d7d2c7b22616374696f6e223a7b22706f7374223a317d2c226b696e64223a226d65646961227d5d2c2265787069726573223a343935323530393537323834332c22617761697465645f656c73657768657265223a747275657d	\\x7b22746f223a7b226163636f756e74223a2261222c22636f6e766572736174696f6e223a7b2263686174223a2263686174227d7d2c226368616e6e656c223a227363726970746564222c227061796c6f616473223a5b7b2274657874223a7b22626f6479223a22717565756564222c22666f726d6174223a226d61726b646f776e227d7d2c7b226d65646961223a7b226b696e64223a22646f63756d656e74222c226e616d65223a22612e747874222c2263617074696f6e223a22222c22736f75726365223a7b2273746f726564223a7b226964223a2231376563343433312d623564362d343235332d613431362d623935653037336138333933222c2273697a65223a342c22646967657374223a3837343939373830373236323439373631397d7d7d7d5d7d	\\x5b7b226b696e64223a2274657874222c226b6579223a2261653735393864352d393431622d346662622d386438382d396238663832363432393664222c22626f6479223a22717565756564227d2c7b226b696e64223a226d65646961222c226b6579223a2263356430346164362d373866392d343364342d383439662d383566373636333132333963222c22626f6479223a5b22612e747874222c7b2273746f726564223a7b226964223a2231376563343433312d623564362d343235332d613431362d623935653037336138333933222c2273697a65223a342c22646967657374223a3837343939373830373236323439373631397d7d5d7d5d
\.


--
-- Data for Name: staged; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.staged (id, addition, likeness, change) FROM stdin;
\.


--
-- Data for Name: value; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.value (account, key, value, expires) FROM stdin;
a	\\x637572736f722f73637269707465642f626f742d31	\\x32	\N
\.


--
-- Data for Name: worker; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.worker (id, expires, presences, wants) FROM stdin;
\.


--
-- Data for Name: writer; Type: TABLE DATA; Schema: chatpost; Owner: -
--

COPY chatpost.writer (id, number, written, verdicts) FROM stdin;
47c6037f-3983-4d23-a690-a82d54a42183	7	2027-01-02 17:06:12.716436+00	({},{},"{1,2}","{4,5}","{t,f}")
d5fe0823-373c-44fc-92b3-57e0e720b16c	2	2027-01-02 17:06:12.844783+00	({},{},{1},{6},{f})
\.


--
-- Name: ids; Type: SEQUENCE SET; Schema: chatpost; Owner: -
--

SELECT pg_catalog.setval('chatpost.ids', 6, true);


--
-- Name: staged_id_seq; Type: SEQUENCE SET; Schema: chatpost; Owner: -
--

SELECT pg_catalog.setval('chatpost.staged_id_seq', 1, false);


--
-- Name: file_chunk file_chunk_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.file_chunk
    ADD CONSTRAINT file_chunk_pkey PRIMARY KEY (file, number);


--
-- Name: file_use file_use_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.file_use
    ADD CONSTRAINT file_use_pkey PRIMARY KEY (record, file);


--
-- Name: lease lease_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (seat);


--
-- Name: migration migration_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.migration
    ADD CONSTRAINT migration_pkey PRIMARY KEY (number);


--
-- Name: record record_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.record
    ADD CONSTRAINT record_pkey PRIMARY KEY (id);


--
-- Name: staged staged_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (id);


--
-- Name: value value_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.value
    ADD CONSTRAINT value_pkey PRIMARY KEY (account, key);


--
-- Name: worker worker_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.worker
    ADD CONSTRAINT worker_pkey PRIMARY KEY (id);


--
-- Name: writer writer_pkey; Type: CONSTRAINT; Schema: chatpost; Owner: -
--

ALTER TABLE ONLY chatpost.writer
    ADD CONSTRAINT writer_pkey PRIMARY KEY (id);


--
-- Name: file_users; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX file_users ON chatpost.file_use USING btree (file);


--
-- Name: record_age; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX record_age ON chatpost.record USING btree (((format IS NULL)), at) WHERE (standing = 2);


--
-- Name: record_key; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE UNIQUE INDEX record_key ON chatpost.record USING btree (key, book) WHERE (key IS NOT NULL);


--
-- Name: record_lane; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX record_lane ON chatpost.record USING btree (account, book, lane, id) WHERE (standing = 0);


--
-- Name: record_state; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX record_state ON chatpost.record USING btree (book, state, id) WHERE (format IS NOT NULL);


--
-- Name: record_unresolved; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX record_unresolved ON chatpost.record USING btree (id) WHERE (standing = 1);


--
-- Name: value_expiry; Type: INDEX; Schema: chatpost; Owner: -
--

CREATE INDEX value_expiry ON chatpost.value USING btree (expires) WHERE (expires IS NOT NULL);


--
-- Name: staged add_at_commit; Type: TRIGGER; Schema: chatpost; Owner: -
--

CREATE CONSTRAINT TRIGGER add_at_commit AFTER INSERT ON chatpost.staged DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION chatpost.add_staged();

ALTER TABLE chatpost.staged ENABLE ALWAYS TRIGGER add_at_commit;


--
-- Name: FUNCTION add_staged(); Type: ACL; Schema: chatpost; Owner: -
--

REVOKE ALL ON FUNCTION chatpost.add_staged() FROM PUBLIC;


--
-- Name: FUNCTION enqueue(message text); Type: ACL; Schema: chatpost; Owner: -
--

REVOKE ALL ON FUNCTION chatpost.enqueue(message text) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


