--
-- PostgreSQL database dump
--

\restrict k3y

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

CREATE SCHEMA app;

CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;

COMMENT ON EXTENSION citext IS 'data type for case-insensitive character strings';

CREATE TYPE app.mood AS ENUM (
    'sad',
    'ok'
);

CREATE TYPE app.pair AS (
	a integer,
	b text
);

CREATE DOMAIN app.price AS numeric(9,2)
	CONSTRAINT price_check CHECK ((VALUE > (0)::numeric));

CREATE FUNCTION app.add(a integer, b integer DEFAULT 1) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$ select a + b; $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE app.customer (
    id integer NOT NULL,
    email public.citext NOT NULL,
    nick text,
    "Full Name" character varying(80) DEFAULT 'it''s; fine'::character varying NOT NULL COLLATE pg_catalog."C",
    mood app.mood,
    tags text[] DEFAULT '{}'::text[],
    doc jsonb,
    uid uuid DEFAULT gen_random_uuid(),
    born date,
    seen timestamp(6) with time zone DEFAULT now() NOT NULL,
    at time without time zone,
    gap interval,
    key text,
    "check" boolean,
    p app.pair,
    CONSTRAINT c CHECK ((length(nick) > 1))
);

COMMENT ON TABLE app.customer IS 'people; CREATE TABLE x';

CREATE FUNCTION app.atomic(double precision, timestamp with time zone, t app.customer, z integer[]) RETURNS TABLE(a integer, b text)
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT 1,
     'a'::text;
 SELECT 2,
     'b'::text;
END;

CREATE FUNCTION app.many(OUT x integer, OUT y character varying) RETURNS SETOF record
    LANGUAGE sql
    AS $$select 1, 'a'$$;

CREATE TABLE public.base (
    a integer NOT NULL
);

CREATE PROCEDURE app.p()
    LANGUAGE sql
    BEGIN ATOMIC
 INSERT INTO public.base (a)
   VALUES (1);
END;

CREATE FUNCTION app.ret(a integer) RETURNS integer
    LANGUAGE sql
    RETURN (a + 1);

CREATE FUNCTION app.trg() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ begin create table x (a int); return new; end $$;

CREATE AGGREGATE app.mysum(integer) (
    SFUNC = int4pl,
    STYPE = integer
);

CREATE SEQUENCE app.customer_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE app.customer_id_seq OWNED BY app.customer.id;

CREATE TABLE app.orders (
    id bigint NOT NULL,
    customer_id integer NOT NULL,
    total app.price,
    twice numeric GENERATED ALWAYS AS (((total)::numeric * (2)::numeric)) STORED,
    code character(4) NOT NULL,
    f double precision,
    bits bit varying(4),
    d interval day to second(2)
)
WITH (fillfactor='70', autovacuum_enabled='false', toast.autovacuum_enabled='false');
ALTER TABLE ONLY app.orders ALTER COLUMN f SET STATISTICS 10;

ALTER TABLE ONLY app.orders REPLICA IDENTITY FULL;

ALTER TABLE app.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME app.orders_id_seq
    START WITH 5
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW app.v AS
 SELECT customer.id
   FROM app.customer;

CREATE TABLE public.child (
    b integer
)
INHERITS (public.base);

CREATE TABLE public.events (
    day date NOT NULL,
    n integer
)
PARTITION BY RANGE (day);

CREATE TABLE public.events_2020 (
    day date NOT NULL,
    n integer
);

CREATE MATERIALIZED VIEW public.mv AS
 SELECT 1 AS x
  WITH NO DATA;

CREATE UNLOGGED TABLE public.nothing (
);

CREATE SEQUENCE public.q
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER TABLE ONLY public.events ATTACH PARTITION public.events_2020 FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');

ALTER TABLE ONLY app.customer ALTER COLUMN id SET DEFAULT nextval('app.customer_id_seq'::regclass);

ALTER TABLE ONLY app.customer
    ADD CONSTRAINT customer_email_key UNIQUE (email);

ALTER TABLE ONLY app.customer
    ADD CONSTRAINT customer_nick_key UNIQUE (nick);

ALTER TABLE ONLY app.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);

ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_code_excl EXCLUDE USING btree (code WITH =);

ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE app.orders CLUSTER ON orders_pkey;

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (day);

ALTER TABLE ONLY public.events_2020
    ADD CONSTRAINT events_2020_pkey PRIMARY KEY (day);

CREATE UNIQUE INDEX customer_lower_idx ON app.customer USING btree (lower(nick));

CREATE UNIQUE INDEX orders_code ON app.orders USING btree (code DESC) INCLUDE (f);

CREATE UNIQUE INDEX orders_customer_id_idx ON app.orders USING btree (customer_id) WHERE (f > (0)::double precision);

CREATE INDEX orders_f_idx ON app.orders USING hash (f);

CREATE UNIQUE INDEX mv_x_idx ON public.mv USING btree (x);

ALTER INDEX public.events_pkey ATTACH PARTITION public.events_2020_pkey;

CREATE STATISTICS public.s ON id, f FROM app.orders;

CREATE RULE r AS
    ON INSERT TO public.base DO (
 NOTIFY a;

 NOTIFY b;
);

CREATE TRIGGER t BEFORE INSERT ON app.orders FOR EACH ROW EXECUTE FUNCTION app.trg();

ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES app.customer(id) ON DELETE CASCADE DEFERRABLE;

ALTER TABLE ONLY public.child
    ADD CONSTRAINT fk FOREIGN KEY (b) REFERENCES app.customer(id) NOT VALID;

ALTER TABLE app.orders ENABLE ROW LEVEL SECURITY;

CREATE POLICY p ON app.orders USING (true);

CREATE PUBLICATION pub WITH (publish = 'insert, update, delete, truncate');

ALTER PUBLICATION pub ADD TABLE ONLY app.orders;

GRANT SELECT ON TABLE app.orders TO PUBLIC;

--
-- PostgreSQL database dump complete
--

\unrestrict k3y

