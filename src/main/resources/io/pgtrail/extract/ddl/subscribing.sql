-- How an Extract begins and ends its use of the capture.

-- @functions
-- Logs how all objects are now, which is what an Extract compares the next command's descriptions with.
CREATE OR REPLACE FUNCTION @schema.ddl_seed() RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
DECLARE
  began text := pg_current_snapshot();
  batch record;
BEGIN
  IF NOT has_function_privilege(session_user, @schemaSql || '.ddl_unsubscribe(text)', 'EXECUTE') THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied for function ddl_seed';
  END IF;
  FOR batch IN
    WITH schemas AS (SELECT oid AS wanted_oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
    SELECT array_agg(catalog) AS catalogs, array_agg(object) AS objects, array_agg(object) FILTER (WHERE catalog = 'pg_class') AS relations FROM (
      SELECT *, row_number() OVER () / 200 AS number FROM (
        SELECT 'pg_namespace', wanted_oid FROM schemas UNION SELECT part.* FROM schemas, LATERAL (@inSchema) part
        UNION SELECT tableoid::regclass::text, oid FROM (SELECT tableoid, oid FROM pg_extension UNION ALL SELECT tableoid, oid FROM pg_cast
          UNION ALL SELECT tableoid, oid FROM pg_default_acl) of_no_schema WHERE oid >= 16384) every(catalog, object)) numbered
    GROUP BY number
  LOOP
    PERFORM @schema.ddl_write('seed', 0::oid, (@schema.ddl_descriptions(batch.catalogs, batch.objects, batch.relations, may_wait => true) || jsonb_build_object('version', @version))::text);
  END LOOP;
  PERFORM @schema.ddl_write('seeded', 0::oid, began);
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_subscribe(capture @schema.ddl_captures) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  IF EXISTS (SELECT FROM unnest(capture.own) name WHERE NOT EXISTS (
      SELECT FROM pg_publication WHERE pubname = name AND pubname LIKE 'pgtrail%' AND pg_has_role(session_user, pubowner, 'MEMBER'))) THEN
    RAISE insufficient_privilege USING MESSAGE = 'the publications belong to another role';
  END IF;
  -- Every command reads this table, so a needless write could make a SERIALIZABLE one fail.
  DELETE FROM @schema.ddl_captures c WHERE (slot = capture.slot AND c <> capture) OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  INSERT INTO @schema.ddl_captures SELECT (capture).* WHERE NOT EXISTS (SELECT FROM @schema.ddl_captures WHERE slot = capture.slot);
  IF NOT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = @logText::regclass AND pubname = capture.own[1]) THEN
    EXECUTE format('ALTER PUBLICATION %I ADD TABLE %s', capture.own[1], @logText);
  END IF;
END $$;

-- The last to leave takes all of this away.
CREATE OR REPLACE FUNCTION @schema.ddl_unsubscribe(leaving text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER @pinned AS $$
BEGIN
  LOCK TABLE @schema.ddl_captures IN SHARE ROW EXCLUSIVE MODE;
  DELETE FROM @schema.ddl_captures WHERE slot = leaving OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  IF NOT EXISTS (SELECT FROM @schema.ddl_captures) THEN
    DROP EVENT TRIGGER IF EXISTS pgtrail_ddl_end, pgtrail_ddl_drop, pgtrail_ddl_rewrite, pgtrail_ddl_start;
    EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE pronamespace = @schemaSql::regnamespace AND proname LIKE 'ddl\_%');
    DROP TABLE IF EXISTS @schema.ddl_log, @schema.ddl_objects, @schema.ddl_identities, @schema.ddl_captures;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = @schemaSql::regnamespace) THEN
      DROP SCHEMA @schema;
    END IF;
  END IF;
END $$;
