-- The tables, rights and event triggers of the capture of DDL. CaptureScript fills in what begins with @.
--
-- The triggers run in the application's transaction, so they only append: a row that two transactions both
-- read or update would be a lock, a deadlock or a serialization failure of theirs. After each command they log
-- how the objects that it touched are now. The Extract remembers how they were.

-- @pinned
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET max_parallel_workers_per_gather = 0 SET client_min_messages = warning

-- @tables
-- Whoever owns the schema could replace what the triggers run. Whoever may create in it could add an overload,
-- so each call of one of our functions gives arguments of exactly its types.
DO $$
DECLARE
  former regrole := (SELECT nspowner FROM pg_catalog.pg_namespace WHERE nspname = @schemaText);
BEGIN
  IF former IS NULL THEN
    CREATE SCHEMA @schema;
  ELSE
    ALTER SCHEMA @schema OWNER TO CURRENT_USER;
    EXECUTE pg_catalog.format('GRANT USAGE, CREATE ON SCHEMA %I TO %s', @schemaText, former);
  END IF;
END $$;

-- Each row is deleted as soon as it is written: the table stays empty, and the row is in the WAL, in order with the data.
CREATE TABLE @schema.ddl_log (id bigint PRIMARY KEY, kind text NOT NULL, relation oid NOT NULL, entry text NOT NULL);

CREATE TABLE @schema.ddl_captures (
  slot text PRIMARY KEY, format_version integer NOT NULL, own text[] NOT NULL, named text[] NOT NULL,
  included text[] NOT NULL, excluded text[] NOT NULL, adds_identity boolean NOT NULL, image_bytes bigint NOT NULL);

-- @identities
-- The tables that have REPLICA IDENTITY FULL only because they had no key.
CREATE TABLE @schema.ddl_identities (relation oid NOT NULL);
CREATE INDEX ON @schema.ddl_identities (relation);
ALTER TABLE @schema.ddl_identities REPLICA IDENTITY FULL;

-- @renew
-- A command may be inside the functions of version 1 at this moment, so they and ddl_objects stay until the capture is removed.
INSERT INTO @schema.ddl_identities SELECT object FROM @schema.ddl_objects WHERE made_full;
UPDATE @schema.ddl_captures SET format_version = @version;
DROP EVENT TRIGGER IF EXISTS pgtrail_ddl_fill;

-- @rights
-- Default privileges may have given the application's roles rights on all this.
DO $$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT DISTINCT pg_catalog.format('REVOKE ALL ON %s FROM %s', subject, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (SELECT 'TABLE ' || oid::regclass, relacl, false FROM pg_catalog.pg_class WHERE relnamespace = @schemaSql::regnamespace AND relname LIKE 'ddl\_%'
      UNION ALL SELECT 'FUNCTION ' || oid::regprocedure, coalesce(proacl, pg_catalog.acldefault('f', proowner)), @isRenewal AND proname LIKE '%subscribe'
      FROM pg_catalog.pg_proc WHERE pronamespace = @schemaSql::regnamespace AND proname LIKE 'ddl\_%') ours(subject, acl, keeps_grants), pg_catalog.aclexplode(acl)
    WHERE grantee <> grantor AND NOT keeps_grants
  LOOP
    EXECUTE statement;
  END LOOP;
  -- The database owner's pg_dump reads every table. These hold nothing that the catalog does not show to all.
  FOR statement IN
    SELECT 'GRANT SELECT ON ' || oid::regclass || ' TO PUBLIC' FROM pg_catalog.pg_class
    WHERE relnamespace = @schemaSql::regnamespace AND relname LIKE 'ddl\_%' AND relkind IN ('r', 'S')
    UNION ALL
    SELECT 'GRANT EXECUTE ON FUNCTION ' || oid::regprocedure || ' TO PUBLIC' FROM pg_catalog.pg_proc
    WHERE pronamespace = @schemaSql::regnamespace AND proname IN ('ddl_capture', 'ddl_log_command', 'ddl_log_failure', 'ddl_send', 'ddl_send_rows', 'ddl_seed')
  LOOP
    EXECUTE statement;
  END LOOP;
END $$;
GRANT USAGE ON SCHEMA @schema TO PUBLIC;

-- @enable
-- ALWAYS, or sessions that run as replica would escape.
DO $$
DECLARE
  missing record;
BEGIN
  FOR missing IN
    SELECT * FROM (VALUES ('start', 'ddl_command_start'), ('drop', 'sql_drop'), ('rewrite', 'table_rewrite'), ('end', 'ddl_command_end')) wanted(name, event)
    LEFT JOIN pg_catalog.pg_event_trigger ON evtname = 'pgtrail_ddl_' || name WHERE evtenabled IS DISTINCT FROM 'A'
  LOOP
    IF missing.evtname IS NULL THEN
      EXECUTE pg_catalog.format('CREATE EVENT TRIGGER pgtrail_ddl_%s ON %s EXECUTE FUNCTION %I.ddl_on_%1$s()', missing.name, missing.event, @schemaText);
    END IF;
    EXECUTE pg_catalog.format('ALTER EVENT TRIGGER pgtrail_ddl_%s ENABLE ALWAYS', missing.name);
  END LOOP;
END $$;
SELECT @schema.ddl_seed() WHERE EXISTS (SELECT FROM @schema.ddl_captures);

-- @enableVersion1
ALTER EVENT TRIGGER pgtrail_ddl_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_fill ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_end ENABLE ALWAYS;
SELECT @schema.ddl_reseed();

-- @grant
-- The role keeps its checkpoint and heartbeat tables in the same schema.
GRANT CREATE ON SCHEMA @schema TO @role;
GRANT EXECUTE ON FUNCTION @schema.ddl_subscribe, @schema.ddl_unsubscribe TO @role;
