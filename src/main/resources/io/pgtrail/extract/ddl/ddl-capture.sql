-- The capture of DDL on a source. DdlCapture fills in what begins with @.
--
-- After each command the objects that it touched are described anew. What differs from their stored
-- descriptions is written to ddl_log and deleted again: the table stays empty, and the row is in the WAL,
-- in order with the data. Only the owner of these objects can write it.

-- @pinned
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan

-- @install
-- Whoever owns the schema could replace what the triggers run.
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

CREATE TABLE @schema.ddl_log (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kind text NOT NULL, relation oid NOT NULL, entry text NOT NULL);

CREATE TABLE @schema.ddl_objects (
  catalog text, object oid, table_oid oid NOT NULL, parent_oid oid NOT NULL, description jsonb NOT NULL,
  made_full boolean NOT NULL DEFAULT false, PRIMARY KEY (catalog, object));
CREATE INDEX ON @schema.ddl_objects (table_oid);
CREATE INDEX ON @schema.ddl_objects (parent_oid);

CREATE TABLE @schema.ddl_captures (
  slot text PRIMARY KEY, format_version integer NOT NULL, own text[] NOT NULL, named text[] NOT NULL,
  included text[] NOT NULL, excluded text[] NOT NULL, adds_identity boolean NOT NULL, image_bytes bigint NOT NULL);

CREATE FUNCTION @schema.ddl_describe(wanted_catalog text, wanted_oid oid) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  described jsonb;
  its_table oid;
BEGIN
  @describe
  its_table := CASE WHEN described ->> 'tableOid' <> '0' THEN (described ->> 'tableOid')::oid WHEN wanted_catalog = 'pg_class' THEN wanted_oid END;
  IF described #>> '{name,schema}' ~ '^(pg_|information_schema$)' OR described #>> '{name,schema}' = @schemaText
    OR EXISTS (SELECT FROM pg_class WHERE oid = its_table AND relpersistence <> 'p')
    OR EXISTS (SELECT FROM pg_depend WHERE classid = wanted_catalog::regclass AND objid = wanted_oid AND deptype = 'e')
    OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = its_table AND deptype = 'e') THEN
    RETURN NULL;
  END IF;
  RETURN described;
END $$;

-- Stores the objects' descriptions, and returns those that have changed, or are of the forced tables.
CREATE FUNCTION @schema.ddl_refresh(catalogs text[], objects oid[], forced oid[]) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  changes jsonb;
BEGIN
  WITH seen AS MATERIALIZED (
    SELECT w.catalog, w.object, @schema.ddl_describe(w.catalog, w.object) AS after,
      (SELECT description FROM @schema.ddl_objects o WHERE o.catalog = w.catalog AND o.object = w.object) AS before
    FROM (SELECT DISTINCT * FROM unnest(catalogs, objects)) w(catalog, object)),
  changed AS (SELECT * FROM seen WHERE before IS DISTINCT FROM after),
  gone AS (
    DELETE FROM @schema.ddl_objects o
    WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM @schema.ddl_objects o WHERE o.catalog = c.catalog AND o.object = c.object) FROM changed c WHERE after IS NULL))),
  stored AS (
    INSERT INTO @schema.ddl_objects (catalog, object, table_oid, parent_oid, description)
    SELECT catalog, object, (after ->> 'tableOid')::oid, coalesce((after #>> '{parents,0,id,oid}')::oid, 0), after FROM changed WHERE after IS NOT NULL
    ON CONFLICT (catalog, object) DO UPDATE SET table_oid = excluded.table_oid, parent_oid = excluded.parent_oid, description = excluded.description)
  SELECT jsonb_agg(jsonb_build_object('before', before, 'after', after)) INTO changes FROM seen
  WHERE (before IS DISTINCT FROM after OR (after IS NOT NULL AND (object = ANY (forced) OR (after ->> 'tableOid')::oid = ANY (forced))))
    -- A table that has become unlogged is not described any more, and was not dropped.
    AND NOT (after IS NULL AND EXISTS (SELECT FROM pg_class WHERE oid IN (object, (before ->> 'tableOid')::oid) AND relpersistence = 'u'));
  RETURN coalesce(changes, '[]');
END $$;

-- Takes the catalog as it is now for what the next command starts from.
CREATE FUNCTION @schema.ddl_reseed() RETURNS void LANGUAGE plpgsql @pinned AS $$
DECLARE
  batch record;
BEGIN
  DELETE FROM @schema.ddl_objects;
  FOR batch IN
    WITH schemas AS (SELECT oid AS wanted_oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
    direct AS (SELECT 'pg_namespace' AS catalog, wanted_oid FROM schemas UNION SELECT part.* FROM schemas, LATERAL (@inSchema) part)
    SELECT array_agg(catalog) AS catalogs, array_agg(wanted_oid) AS objects
    FROM (SELECT * FROM direct UNION SELECT part.* FROM direct, LATERAL (@belonging) part WHERE direct.catalog = 'pg_class') every
    GROUP BY wanted_oid::int8 / 2000
  LOOP
    PERFORM @schema.ddl_refresh(batch.catalogs, batch.objects, '{}');
  END LOOP;
  -- A restored dump has other OIDs, which shows by this one.
  INSERT INTO @schema.ddl_objects VALUES ('seeded', @objectsText::regclass, 0, 0, '{}');
END $$;

CREATE FUNCTION @schema.ddl_write(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  written tid;
BEGIN
  INSERT INTO @schema.ddl_log (kind, relation, entry) VALUES (kind, relation, entry) RETURNING ctid INTO written;
  DELETE FROM @schema.ddl_log WHERE ctid = written;
END $$;

-- Whether an Extract's TABLE statements take the table with this description.
CREATE FUNCTION @schema.ddl_takes(capture @schema.ddl_captures, described jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT coalesce(bool_or(name LIKE ANY (capture.included)) AND NOT bool_or(name LIKE ANY (capture.excluded)), false)
    FROM (SELECT (level ->> 'schema') || chr(1) || (level ->> 'name') FROM jsonb_array_elements(described -> 'lineage') level) levels(name));
END $$;

CREATE FUNCTION @schema.ddl_has_identity(relation oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT CASE relreplident WHEN 'f' THEN true WHEN 'd' THEN @hasPrimaryKey WHEN 'i' THEN @hasIdentityIndex ELSE false END FROM pg_class c WHERE oid = relation);
END $$;

-- Keeps a table's replica identity and publication in step with one Extract. Returns whether that gets its
-- changes: 'no', 'as before', or 'from now on'.
CREATE FUNCTION @schema.ddl_keep_up(capture @schema.ddl_captures, relation oid, before jsonb, after jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  takes boolean := @schema.ddl_takes(capture, after);
  took boolean := @schema.ddl_takes(capture, before);
  publication text := (SELECT pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = relation AND pubname = ANY (capture.own) LIMIT 1);
BEGIN
  -- Leaving a publication that another transaction has locked would mean waiting for that, with the table locked.
  IF NOT @schema.ddl_has_identity(relation) AND (CASE WHEN takes AND capture.adds_identity THEN true WHEN publication IS NULL THEN false
      ELSE NOT pg_try_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication)) END) THEN
    EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', relation::regclass);
    UPDATE @schema.ddl_objects SET made_full = true WHERE catalog = 'pg_class' AND object = relation;
  END IF;
  IF publication IS NOT NULL AND NOT @schema.ddl_has_identity(relation) THEN
    -- Or the application's updates would fail.
    EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', publication, relation::regclass);
    RETURN 'no';
  END IF;
  IF NOT takes THEN
    RETURN 'no';
  ELSIF capture.named <> '{}' THEN
    RETURN CASE WHEN took AND (before -> 'lineage' = after -> 'lineage'
      OR EXISTS (SELECT FROM pg_publication WHERE pubname = ANY (capture.named) AND puballtables)) THEN 'as before' ELSE 'from now on' END;
  ELSIF publication IS NOT NULL THEN
    RETURN CASE WHEN took THEN 'as before' ELSE 'from now on' END;
  END IF;
  -- Only while no other transaction can be writing it. Any other table is left to the Extract, which marks it for a load.
  IF @schema.ddl_has_identity(relation) AND EXISTS (SELECT FROM pg_locks l
      WHERE pid = pg_backend_pid() AND l.relation = ddl_keep_up.relation AND mode = 'AccessExclusiveLock') THEN
    FOREACH publication IN ARRAY capture.own[2:] LOOP
      -- Adding a table locks the publication until commit, so each transaction takes one that is free.
      IF EXISTS (SELECT FROM pg_publication WHERE pubname = publication) AND pg_try_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication)) THEN
        EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', publication, relation::regclass);
        RETURN 'from now on';
      END IF;
    END LOOP;
  END IF;
  RETURN 'no';
END $$;

-- Whether a rewrite may have made values that the same change on a target would not.
CREATE FUNCTION @schema.ddl_makes_values(before jsonb, after jsonb, may_have_using boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN may_have_using OR EXISTS (
    SELECT FROM jsonb_array_elements(after -> 'members') new
    LEFT JOIN jsonb_array_elements(before -> 'members') old ON old -> 'number' = new -> 'number',
    LATERAL (SELECT ARRAY[split_part(old #>> '{facts,typeId}', ' ', 1), split_part(new #>> '{facts,typeId}', ' ', 1)]::oid[]::regtype[]) pair(types)
    WHERE new #> '{facts,generated}' IS NULL AND (old IS NULL OR (old #> '{facts,typeId}' <> new #> '{facts,typeId}'
      AND NOT (types <@ '{int2,int4,int8,numeric,float4,float8}' OR types <@ '{text,varchar,bpchar}'))));
END $$;

-- Returns the tables whose rows the caller is to send. It reads none itself: planning a query runs
-- functions of the table's owner, which must not get this function's rights.
CREATE FUNCTION @schema.ddl_capture(tag text) RETURNS TABLE (imaged oid, columns text[], most_bytes bigint)
LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
#variable_conflict use_column
DECLARE
  dropped text[] := string_to_array(nullif(current_setting('pgtrail.dropped', true), ''), ',');
  rewrites text[] := string_to_array(nullif(current_setting('pgtrail.rewritten', true), ''), ',');
  catalogs text[];
  objects oid[];
  named text[];
  tables oid[];
  rewritten oid[];
  changes jsonb;
  images jsonb := '[]';
  context text;
  touched record;
  capture @schema.ddl_captures;
  gets text;
  whole text[];
  partial text[];
  makes_values boolean;
BEGIN
  SELECT array_agg(classid::regclass::text) FILTER (WHERE classid <> 0), array_agg(objid) FILTER (WHERE classid <> 0),
    array_agg(DISTINCT lower(object_type) || coalesce(' ' || object_identity, ''))
  INTO catalogs, objects, named FROM pg_event_trigger_ddl_commands()
  WHERE NOT in_extension AND coalesce(schema_name, '') NOT IN ('pg_temp', @schemaText) AND coalesce(object_identity, '') !~ '(^| )(pg_temp\.|pgtrail)';
  IF named IS NULL AND dropped IS NULL THEN
    RETURN;
  END IF;
  PERFORM set_config('pgtrail.dropped', '', true);
  catalogs := catalogs || ARRAY(SELECT split_part(hint, ' ', 1) FROM unnest(dropped) hint);
  objects := objects || ARRAY(SELECT split_part(hint, ' ', 2)::oid FROM unnest(dropped) hint);

  -- Before version 17, REINDEX CONCURRENTLY gives an index another OID unseen.
  IF tag = 'DROP INDEX' AND EXISTS (SELECT FROM unnest(objects) hinted WHERE NOT EXISTS (SELECT FROM @schema.ddl_objects WHERE catalog = 'pg_class' AND object = hinted)) THEN
    SELECT catalogs || array_agg(catalog), objects || array_agg(object) INTO catalogs, objects FROM @schema.ddl_objects
    WHERE catalog = 'pg_class' AND table_oid <> 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = object);
  END IF;
  IF tag = 'ALTER SCHEMA' THEN
    PERFORM @schema.ddl_refresh(array_agg(o.catalog), array_agg(o.object), '{}') FROM @schema.ddl_objects o, @schema.ddl_objects s
    WHERE s.catalog = 'pg_namespace' AND s.object = ANY (objects) AND o.catalog <> s.catalog AND o.description #> '{name,schema}' = s.description #> '{name,schema}';
  END IF;

  -- A command on a table, or on a part of one, may have changed all its parts, and the tables below it.
  WITH RECURSIVE tree(relation) AS (
    SELECT coalesce((SELECT indrelid FROM pg_index WHERE w.catalog = 'pg_class' AND indexrelid = w.object),
      (SELECT nullif(conrelid, 0) FROM pg_constraint WHERE w.catalog = 'pg_constraint' AND oid = w.object),
      (SELECT nullif(table_oid, 0) FROM @schema.ddl_objects o WHERE o.catalog = w.catalog AND o.object = w.object AND description ->> 'kind' <> 'SEQUENCE'),
      CASE WHEN w.catalog = 'pg_class' THEN w.object END)
    FROM unnest(catalogs, objects) w(catalog, object)
    UNION
    SELECT below.* FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
      UNION ALL SELECT object FROM @schema.ddl_objects WHERE parent_oid = relation) below)
  SELECT ARRAY(SELECT relation FROM tree WHERE relation IS NOT NULL) INTO tables;
  SELECT catalogs || array_agg(more.catalog), objects || array_agg(more.object) INTO catalogs, objects FROM (
    SELECT part.* FROM unnest(tables) wanted(wanted_oid), LATERAL (
      SELECT 'pg_class', wanted_oid
      UNION ALL SELECT 'pg_type', reltype FROM pg_class WHERE oid = wanted_oid AND relkind = 'c'
      UNION ALL SELECT catalog, object FROM @schema.ddl_objects WHERE table_oid = wanted_oid
      UNION ALL @belonging) part
    UNION ALL
    SELECT 'pg_type', (SELECT contypid FROM pg_constraint WHERE oid = w.object) FROM unnest(catalogs, objects) w(catalog, object) WHERE w.catalog = 'pg_constraint'
  ) more(catalog, object);
  rewritten := ARRAY(SELECT hint::oid FROM unnest(rewrites) hint WHERE hint::oid = ANY (tables));
  IF rewritten <> '{}' THEN
    PERFORM set_config('pgtrail.rewritten', array_to_string(ARRAY(SELECT hint FROM unnest(rewrites) hint WHERE hint::oid <> ALL (rewritten)), ','), true);
  END IF;
  changes := @schema.ddl_refresh(catalogs, objects, rewritten);

  -- The commands below, and pgtrail's own, come here too, and change no description.
  IF changes = '[]' AND (current_setting('pgtrail.inside', true) = 'on' OR current_setting('application_name') LIKE 'pgtrail %') THEN
    RETURN;
  END IF;
  GET DIAGNOSTICS context = PG_CONTEXT;
  PERFORM set_config('pgtrail.inside', 'on', true);
  FOR touched IN
    SELECT c.oid, c.relreplident, o.made_full, o.description AS after,
      coalesce((SELECT change -> 'before' FROM jsonb_array_elements(changes) change WHERE change #> '{after,id}' = o.description -> 'id'), o.description) AS before
    FROM unnest(tables) wanted(relation), LATERAL (SELECT * FROM pg_class WHERE oid = relation AND relkind = 'r' OFFSET 0) c,
      LATERAL (SELECT * FROM @schema.ddl_objects WHERE catalog = 'pg_class' AND object = relation OFFSET 0) o
  LOOP
    -- Frameworks add the key after creating the table, and FULL would cost WAL for ever.
    IF touched.made_full AND tag = 'ALTER TABLE' AND (touched.relreplident <> 'f' OR (SELECT @hasPrimaryKey FROM pg_class c WHERE oid = touched.oid)) THEN
      UPDATE @schema.ddl_objects SET made_full = false WHERE catalog = 'pg_class' AND object = touched.oid;
      IF touched.relreplident = 'f' AND changes <> '[]' THEN
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', touched.oid::regclass);
      END IF;
    END IF;
    makes_values := touched.oid = ANY (rewritten) AND @schema.ddl_makes_values(nullif(touched.before, 'null'), touched.after,
      (current_query() || context) ~* '\musing\M' OR context ~ 'SQL function' OR current_setting('lc_messages') !~* '^(c|posix|en)([._]|$)');
    whole := '{}';
    partial := '{}';
    most_bytes := 0;
    FOR capture IN SELECT * FROM @schema.ddl_captures LOOP
      gets := @schema.ddl_keep_up(capture, touched.oid, nullif(touched.before, 'null'), touched.after);
      CONTINUE WHEN gets = 'no' OR (gets = 'as before' AND NOT makes_values);
      IF capture.named = '{}' OR EXISTS (SELECT FROM pg_publication_tables t
          WHERE pubname = ANY (capture.named) AND schemaname = touched.after #>> '{name,schema}' AND tablename = touched.after #>> '{name,name}'
            AND to_jsonb(t) ->> 'rowfilter' IS NULL AND NOT EXISTS (SELECT FROM pg_publication_rel r WHERE prrelid = touched.oid AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)) THEN
        whole := whole || capture.slot;
        most_bytes := greatest(most_bytes, capture.image_bytes);
      ELSIF EXISTS (SELECT FROM pg_publication_tables, jsonb_array_elements(touched.after -> 'lineage') level
          WHERE pubname = ANY (capture.named) AND schemaname = level ->> 'schema' AND tablename = level ->> 'name') THEN
        partial := partial || capture.slot;
      END IF;
    END LOOP;
    CONTINUE WHEN whole = '{}' AND partial = '{}';
    -- An older snapshot would miss rows, but for those that this transaction has written.
    IF current_setting('transaction_isolation') <> 'read committed' AND touched.before <> 'null' AND touched.oid <> ALL (rewritten) THEN
      partial := partial || whole;
      whole := '{}';
    END IF;
    SELECT array_agg(attname::text ORDER BY attnum), images || jsonb_build_object('table', touched.after, 'whole', whole, 'partial', partial,
      'isEmpty', pg_relation_size(touched.oid) = 0, 'entered', NOT makes_values, 'identity', (SELECT relreplident FROM pg_class WHERE oid = touched.oid),
      'columns', coalesce(jsonb_agg(jsonb_build_object('name', attname, 'typeOid', atttypid::int4, 'typeModifier', atttypmod, 'key', (
        SELECT relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
          AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) FROM pg_class c WHERE oid = touched.oid)) ORDER BY attnum), '[]'))
    INTO columns, images FROM pg_attribute WHERE attrelid = touched.oid AND attnum > 0 AND NOT attisdropped
      AND (attgenerated = '' OR (attgenerated = 's' AND current_setting('server_version_num')::int >= 180000));
    IF touched.before = touched.after AND touched.oid <> ALL (rewritten) THEN
      -- It has entered the capture as it stands, and a target may have to create it.
      changes := changes || (SELECT jsonb_agg(jsonb_build_object('before', description, 'after', description)) FROM @schema.ddl_objects
        WHERE (table_oid = touched.oid OR (catalog = 'pg_class' AND object = touched.oid)) AND NOT changes @> jsonb_build_array(jsonb_build_object('after', jsonb_build_object('id', description -> 'id'))));
    END IF;
    IF whole <> '{}' AND pg_relation_size(touched.oid) > 0 THEN
      imaged := touched.oid;
      RETURN NEXT;
    END IF;
  END LOOP;
  PERFORM set_config('pgtrail.inside', '', true);

  PERFORM @schema.ddl_write('ddl', 0, jsonb_build_object('version', 1, 'images', images, 'command', jsonb_build_object(
    'version', 1, 'tag', tag, 'role', coalesce(nullif(current_setting('role'), 'none'), session_user),
    'statement', CASE WHEN changes = '[]' THEN '' ELSE left(current_query(), 4000) END,
    'subjects', coalesce(named[1:20], '{}'), 'changes', changes, 'refills', '[]'::jsonb))::text);
END $$;

-- Extract takes rows only for a table that the entry before them has announced.
CREATE FUNCTION @schema.ddl_send(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  -- This fails outside an event trigger.
  PERFORM FROM pg_event_trigger_ddl_commands() LIMIT 1;
  IF kind IN ('rows', 'end', 'load') THEN
    PERFORM @schema.ddl_write(kind, relation, entry);
  END IF;
END $$;

-- With the rights of whoever ran the command.
CREATE FUNCTION @schema.ddl_on_end() RETURNS event_trigger LANGUAGE plpgsql @pinned AS $$
DECLARE
  wanted record;
  image text;
  images text[] := '{}';
  bytes bigint := 0;
BEGIN
  FOR wanted IN SELECT * FROM @schema.ddl_capture(TG_TAG) LOOP
    IF pg_table_size(wanted.imaged) > wanted.most_bytes OR NOT has_table_privilege(wanted.imaged, 'SELECT') OR row_security_active(wanted.imaged) THEN
      PERFORM @schema.ddl_send('load', wanted.imaged, '');
      CONTINUE;
    END IF;
    FOR image IN EXECUTE format('SELECT ROW(%s)::text FROM ONLY %s', (SELECT string_agg(quote_ident(name), ', ') FROM unnest(wanted.columns) name), wanted.imaged::regclass) LOOP
      images := images || image;
      bytes := bytes + octet_length(image);
      IF bytes > 256 * 1024 THEN
        PERFORM @schema.ddl_send('rows', wanted.imaged, array_to_string(images, ''));
        images := '{}';
        bytes := 0;
      END IF;
    END LOOP;
    PERFORM @schema.ddl_send('end', wanted.imaged, array_to_string(images, ''));
    images := '{}';
    bytes := 0;
  END LOOP;
END $$;

-- These two only say where to look. What a session sets there by itself gets described as it truly is.
CREATE FUNCTION @schema.ddl_on_drop() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hints text := (SELECT string_agg(CASE object_type
      WHEN 'default value' THEN 'pg_class ' || (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = address_names[1] AND relname = address_names[2])
      ELSE classid::regclass || ' ' || objid END, ',')
    FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary AND coalesce(object_identity, '') !~ '(^| )(pg_temp|pg_toast|pgtrail)');
BEGIN
  IF hints IS NOT NULL THEN
    PERFORM set_config('pgtrail.dropped', concat_ws(',', nullif(current_setting('pgtrail.dropped', true), ''), hints), true);
  END IF;
END $$;

CREATE FUNCTION @schema.ddl_on_rewrite() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- For a default or a type; not for persistence or an access method.
  IF pg_event_trigger_table_rewrite_reason() & 6 <> 0 THEN
    PERFORM set_config('pgtrail.rewritten', concat_ws(',', nullif(current_setting('pgtrail.rewritten', true), ''), pg_event_trigger_table_rewrite_oid()), true);
  END IF;
END $$;

-- A DBA's publication may send the rows of CREATE TABLE AS before the table is described. They are told by its new OID.
CREATE FUNCTION @schema.ddl_on_fill() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM @schema.ddl_captures WHERE named <> '{}') THEN
    PERFORM @schema.ddl_write('fill', (SELECT max(oid) FROM pg_class), '');
  END IF;
END $$;

CREATE FUNCTION @schema.ddl_subscribe(capture @schema.ddl_captures) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  IF EXISTS (SELECT FROM unnest(capture.own) name WHERE NOT EXISTS (
      SELECT FROM pg_publication WHERE pubname = name AND pubname LIKE 'pgtrail%' AND pg_has_role(session_user, pubowner, 'MEMBER'))) THEN
    RAISE insufficient_privilege USING MESSAGE = 'the publications belong to another role';
  END IF;
  DELETE FROM @schema.ddl_captures WHERE slot = capture.slot OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  INSERT INTO @schema.ddl_captures SELECT (capture).*;
  IF NOT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = @logText::regclass AND pubname = capture.own[1]) THEN
    EXECUTE format('ALTER PUBLICATION %I ADD TABLE %s', capture.own[1], @logText);
  END IF;
  IF NOT EXISTS (SELECT FROM @schema.ddl_objects WHERE catalog = 'seeded' AND object = @objectsText::regclass) THEN
    PERFORM @schema.ddl_reseed();
  END IF;
END $$;

-- The last to leave takes all of this away.
CREATE FUNCTION @schema.ddl_unsubscribe(leaving text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  LOCK TABLE @schema.ddl_captures IN SHARE ROW EXCLUSIVE MODE;
  DELETE FROM @schema.ddl_captures WHERE slot = leaving OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  IF NOT EXISTS (SELECT FROM @schema.ddl_captures) THEN
    DROP EVENT TRIGGER IF EXISTS pgtrail_ddl_end, pgtrail_ddl_drop, pgtrail_ddl_rewrite, pgtrail_ddl_fill;
    EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE pronamespace = @schemaSql::regnamespace AND proname LIKE 'ddl\_%');
    DROP TABLE @schema.ddl_log, @schema.ddl_objects, @schema.ddl_captures;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = @schemaSql::regnamespace) THEN
      DROP SCHEMA @schema;
    END IF;
  END IF;
END $$;

-- Default privileges may have given the application's roles rights on all this.
DO $$
DECLARE
  revocation text;
BEGIN
  FOR revocation IN
    SELECT DISTINCT pg_catalog.format('REVOKE ALL ON %s FROM %s', subject, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (SELECT 'TABLE ' || oid::regclass, relacl FROM pg_catalog.pg_class WHERE relnamespace = @schemaSql::regnamespace AND relname LIKE 'ddl\_%'
      UNION ALL SELECT 'FUNCTION ' || oid::regprocedure, coalesce(proacl, pg_catalog.acldefault('f', proowner)) FROM pg_catalog.pg_proc
      WHERE pronamespace = @schemaSql::regnamespace AND proname LIKE 'ddl\_%') ours(subject, acl), pg_catalog.aclexplode(acl)
    WHERE grantee <> grantor
  LOOP
    EXECUTE revocation;
  END LOOP;
END $$;
GRANT USAGE ON SCHEMA @schema TO PUBLIC;
GRANT EXECUTE ON FUNCTION @schema.ddl_capture, @schema.ddl_send TO PUBLIC;
GRANT SELECT ON @schema.ddl_captures TO PUBLIC;

CREATE EVENT TRIGGER pgtrail_ddl_drop ON sql_drop EXECUTE FUNCTION @schema.ddl_on_drop();
CREATE EVENT TRIGGER pgtrail_ddl_rewrite ON table_rewrite EXECUTE FUNCTION @schema.ddl_on_rewrite();
CREATE EVENT TRIGGER pgtrail_ddl_fill ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS', 'SELECT INTO') EXECUTE FUNCTION @schema.ddl_on_fill();
CREATE EVENT TRIGGER pgtrail_ddl_end ON ddl_command_end EXECUTE FUNCTION @schema.ddl_on_end();

-- @enable
-- ALWAYS, or sessions that run as replica would escape.
ALTER EVENT TRIGGER pgtrail_ddl_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_fill ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_end ENABLE ALWAYS;
SELECT @schema.ddl_reseed();

-- @grant
GRANT EXECUTE ON FUNCTION @schema.ddl_subscribe, @schema.ddl_unsubscribe TO @role;
