-- The event triggers, and how they write the log. Only the owner of these functions can write it.
-- The settings pgtrail.* only say where to look: what a session sets there by itself gets described as it truly is.

-- @functions
CREATE OR REPLACE FUNCTION @schema.ddl_write(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  written tid;
  command cid;
BEGIN
  -- A sequence or random() would change what lastval() and a seeded random() give the application.
  INSERT INTO @schema.ddl_log OVERRIDING SYSTEM VALUE VALUES (('x' || right(gen_random_uuid()::text, 12))::bit(48)::int8, kind, relation, entry)
  RETURNING ctid, cmin INTO written, command;
  DELETE FROM @schema.ddl_log WHERE ctid = written;
  PERFORM set_config('pgtrail.logged', command::text, true);
END $$;

-- What every entry says of its command; null for a command on nothing but temporary objects, an extension's, or ours.
CREATE OR REPLACE FUNCTION @schema.ddl_heading(tag text, dropped jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  subjects text[] := ARRAY(
    SELECT DISTINCT lower(object_type) || coalesce(' ' || object_identity, '') FROM pg_event_trigger_ddl_commands()
    WHERE NOT in_extension AND @isOfTheApplication LIMIT 20);
BEGIN
  RETURN CASE WHEN subjects <> '{}' OR dropped <> '[]' THEN jsonb_build_object('version', @version, 'tag', tag, 'xid', pg_current_xact_id()::text::int8,
    'role', coalesce(nullif(current_setting('role'), 'none'), session_user), 'isOurs', current_setting('pgtrail.is_ours', true) IS NOT DISTINCT FROM 'on',
    -- These hold passwords in forms that cannot be told from other options.
    'statement', CASE WHEN tag ~ 'USER MAPPING|SUBSCRIPTION|SERVER|WRAPPER' THEN '' ELSE coalesce(left(current_query(), 4000), '') END,
    'subjects', CASE WHEN subjects = '{}' THEN jsonb_path_query_array(dropped, '$[0 to 19] ? (@.original == true).subject') ELSE to_jsonb(subjects) END) END;
END $$;

-- Logs a command, and returns the tables whose rows the caller is to send. It reads none itself: planning a query
-- runs functions of the table's owner, which must not get this function's rights.
CREATE OR REPLACE FUNCTION @schema.ddl_log_command(tag text, since int8, dropped jsonb, rewritten oid[]) RETURNS SETOF jsonb
LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
DECLARE
  entry jsonb := @schema.ddl_heading(tag, dropped);
  catalogs text[];
  objects oid[];
  created oid[];
  granted text[];
  relations oid[];
  described jsonb;
  images jsonb;
  text_so_far text;
  may_have_moved boolean;
BEGIN
  IF entry IS NULL THEN
    RETURN;
  END IF;
  SELECT array_agg(classid::regclass::text) FILTER (WHERE objid <> 0), array_agg(objid) FILTER (WHERE objid <> 0),
    coalesce(array_agg(objid) FILTER (WHERE command_tag IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO')), '{}'), array_agg(object_type) FILTER (WHERE objid IS NULL)
  INTO catalogs, objects, created, granted FROM pg_event_trigger_ddl_commands() WHERE NOT in_extension;
  -- A table that has lost a column, a default or a constraint is described with the rest.
  SELECT catalogs || array_agg('pg_class'::text), objects || array_agg(relation) INTO catalogs, objects FROM (
    SELECT DISTINCT CASE WHEN gone ->> 'column' <> '0' THEN (gone #>> '{id,oid}')::oid ELSE to_regclass(gone ->> 'table')::oid END
    FROM jsonb_array_elements(dropped) gone) hinted(relation)
  WHERE (pg_identify_object_as_address('pg_class'::regclass, relation, 0)).object_names <> '{}';
  SELECT catalogs || array_agg('pg_type'::text), objects || array_agg(domain) INTO catalogs, objects
  FROM (SELECT to_regtype(gone ->> 'domain')::oid FROM jsonb_array_elements(dropped) gone) hinted(domain) WHERE domain IS NOT NULL;
  relations := @schema.ddl_relations(tag, catalogs || array_fill('pg_class'::text, ARRAY[cardinality(rewritten)]), objects || rewritten, since);
  IF granted IS NOT NULL OR tag = 'DROP OWNED' THEN
    SELECT catalogs || array_agg(catalog), objects || array_agg(object) INTO catalogs, objects
    FROM @schema.ddl_granted_on(coalesce(granted, '{TABLE,FUNCTION,TYPE,SCHEMA}'), since);
  END IF;

  GET DIAGNOSTICS text_so_far = PG_CONTEXT;
  text_so_far := CASE WHEN text_so_far !~ 'SQL function' AND current_setting('lc_messages') ~* '^(c|posix|en)([._]|$)'
    THEN CASE WHEN tag = 'ALTER TABLE' OR rewritten <> '{}' THEN current_query() || text_so_far ELSE '' END END;
  may_have_moved := tag = 'ALTER TABLE' AND coalesce(text_so_far ~* '\m(rename\s+to|set\s+schema|attach|detach|set\s+logged)\M', true);
  PERFORM set_config('pgtrail.inside', 'on', true);
  PERFORM @schema.ddl_undo_full(relation) FROM unnest(relations) relation WHERE tag = 'ALTER TABLE';
  PERFORM @schema.ddl_undo_full((gone #>> '{id,oid}')::oid) FROM jsonb_array_elements(dropped) gone WHERE gone ->> 'type' = 'table';
  described := @schema.ddl_descriptions(catalogs, objects, relations, may_wait => false);
  SELECT coalesce(jsonb_agg(image), '[]') INTO images FROM (
    SELECT @schema.ddl_image(object, oid = ANY (created), oid = ANY (rewritten), may_have_moved)
    FROM jsonb_array_elements(described -> 'objects') object, CAST(object #>> '{id,oid}' AS oid)
    WHERE object ->> 'kind' = 'TABLE' AND object #> '{facts,partitionKey}' IS NULL AND oid = ANY (relations) OFFSET 0) each(image)
  WHERE image IS NOT NULL;
  IF current_setting('pgtrail.inside') = 'altered' THEN
    described := @schema.ddl_descriptions(catalogs, objects, relations, may_wait => false);
  END IF;
  PERFORM set_config('pgtrail.inside', '', true);

  PERFORM @schema.ddl_write('ddl', 0::oid, (entry || described || jsonb_build_object('relations', relations::int8[], 'images', images,
    'hasOldSnapshot', current_setting('transaction_isolation') !~ '^read',
    'mayHaveUsing', rewritten <> '{}' AND coalesce(text_so_far ~* '\musing\M', true),
    'dropped', (SELECT coalesce(jsonb_agg(gone), '[]') FROM jsonb_array_elements(dropped) gone WHERE gone ->> 'column' <> '0'
      OR coalesce((pg_identify_object_as_address((gone #>> '{id,catalog}')::regclass, (gone #>> '{id,oid}')::oid, 0)).object_names, '{}') = '{}')))::text);
  RETURN QUERY SELECT image FROM jsonb_array_elements(images) image WHERE image -> 'whole' <> '[]' AND image -> 'isEmpty' = 'false';
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_log_failure(tag text, dropped jsonb, rewritten oid[], failure text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  PERFORM @schema.ddl_write('failed', 0::oid, (heading || jsonb_build_object('failure', failure, 'relations', rewritten::int8[]))::text)
  FROM @schema.ddl_heading(tag, dropped) heading WHERE heading IS NOT NULL;
END $$;

-- Extract takes rows only for a table that the entry before them has announced.
CREATE OR REPLACE FUNCTION @schema.ddl_send(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  -- This fails outside an event trigger.
  PERFORM FROM pg_event_trigger_ddl_commands() LIMIT 1;
  IF kind IN ('rows', 'end', 'load') THEN
    PERFORM @schema.ddl_write(kind, relation, entry);
  END IF;
END $$;

-- This and the trigger run with the rights of whoever ran the command. A table that they cannot read is loaded instead.
CREATE OR REPLACE FUNCTION @schema.ddl_send_rows(wanted jsonb) RETURNS void LANGUAGE plpgsql @pinned AS $$
DECLARE
  relation oid := wanted ->> 'oid';
  image text;
  images text[] := '{}';
  bytes bigint := 0;
BEGIN
  IF pg_table_size(relation) > (wanted -> 'maxBytes')::bigint THEN
    PERFORM @schema.ddl_send('load', relation, '');
    RETURN;
  END IF;
  FOR image IN EXECUTE format('SELECT ROW(%s)::text FROM ONLY %s',
    (SELECT string_agg(quote_ident(each ->> 'name'), ', ') FROM jsonb_array_elements(wanted -> 'columns') each), relation::regclass)
  LOOP
    images := images || image;
    bytes := bytes + octet_length(image);
    IF bytes > 256 * 1024 THEN
      PERFORM @schema.ddl_send('rows', relation, array_to_string(images, ''));
      images := '{}';
      bytes := 0;
    END IF;
  END LOOP;
  PERFORM @schema.ddl_send('end', relation, array_to_string(images, ''));
EXCEPTION WHEN OTHERS THEN
  PERFORM @schema.ddl_send('load', relation, '');
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_on_end() RETURNS event_trigger LANGUAGE plpgsql @pinned AS $$
DECLARE
  starts text := current_setting('pgtrail.starts', true);
  dropped jsonb := '[]';
  rewritten oid[] := '{}';
  wanted jsonb;
BEGIN
  PERFORM set_config('pgtrail.starts', coalesce(substring(starts FROM ',(.*)'), ''), true);
  -- The commands that the capture runs itself are part of the one that it is logging.
  IF current_setting('pgtrail.inside', true) <> '' AND pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = @schemaText LIMIT 1), 'USAGE') THEN
    PERFORM set_config('pgtrail.inside', 'altered', true) WHERE TG_TAG = 'ALTER TABLE';
    RETURN;
  END IF;
  BEGIN
    dropped := coalesce(nullif(current_setting('pgtrail.drops', true), ''), '[]');
    -- A command that another runs in its midst must leave that one's rewrites to it.
    IF TG_TAG IN ('ALTER TABLE', 'ALTER TYPE') THEN
      rewritten := coalesce(string_to_array(nullif(current_setting('pgtrail.rewritten', true), ''), ','), '{}');
    END IF;
    FOR wanted IN SELECT * FROM @schema.ddl_log_command(TG_TAG, coalesce(nullif(split_part(starts, ',', 1), ''), '0')::int8, dropped, rewritten) LOOP
      PERFORM @schema.ddl_send_rows(wanted);
    END LOOP;
  EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'pgtrail could not capture this command, and does not replicate it: %', SQLERRM;
    BEGIN
      PERFORM @schema.ddl_log_failure(TG_TAG, dropped, rewritten, SQLERRM);
    EXCEPTION WHEN OTHERS THEN
      -- With the log itself broken, the warning and the Extract's own checks are all that can tell.
    END;
  END;
  PERFORM set_config('pgtrail.drops', '', true), CASE WHEN rewritten <> '{}' THEN set_config('pgtrail.rewritten', '', true) END;
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_on_start() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- What the command writes will be younger than the last entry. Commands nest, so this is a stack.
  PERFORM set_config('pgtrail.starts', concat(current_setting('pgtrail.logged', true), ',', current_setting('pgtrail.starts', true)), true);
  -- A DBA's publication may send the rows of CREATE TABLE AS before the table is described.
  IF TG_TAG IN ('CREATE TABLE AS', 'SELECT INTO') THEN
    BEGIN
      PERFORM @schema.ddl_write('fill', 0::oid, '') WHERE EXISTS (SELECT FROM @schema.ddl_captures WHERE named <> '{}');
    EXCEPTION WHEN OTHERS THEN
      -- The command's end reports what is broken.
    END;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_on_drop() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('pgtrail.drops', (coalesce(nullif(current_setting('pgtrail.drops', true), ''), '[]')::jsonb || jsonb_agg(jsonb_build_object(
    'id', jsonb_build_object('catalog', classid::regclass, 'oid', objid::int8), 'column', objsubid, 'type', object_type, 'original', original,
    'subject', object_type || ' ' || object_identity, 'name', jsonb_build_object('schema', coalesce(schema_name, ''), 'name', coalesce(object_name, '')),
    'table', CASE WHEN object_type IN ('default value', 'table constraint') THEN format('%I.%I', address_names[1], address_names[2]) END,
    'domain', CASE object_type WHEN 'domain constraint' THEN address_names[1] END)))::text, true)
  FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary AND @isOfTheApplication HAVING count(*) > 0;
EXCEPTION WHEN OTHERS THEN
  RAISE WARNING 'pgtrail could not capture what this command has dropped: %', SQLERRM;
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_on_rewrite() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- A rewrite for persistence or an access method makes no values.
  IF pg_event_trigger_table_rewrite_reason() & 6 <> 0 THEN
    PERFORM set_config('pgtrail.rewritten', concat_ws(',', nullif(current_setting('pgtrail.rewritten', true), ''), pg_event_trigger_table_rewrite_oid()), true);
  END IF;
END $$;

-- @isOfTheApplication
coalesce(schema_name, '') NOT IN ('pg_temp', 'pg_toast', @schemaText)
AND coalesce(object_identity, '') !~ CASE WHEN object_type ~ '^(publication|event trigger)' THEN '(^| publication )pgtrail' ELSE '(^| )pg_temp\.' END
AND NOT coalesce(object_type = 'schema' AND object_identity = quote_ident(@schemaText), false)
