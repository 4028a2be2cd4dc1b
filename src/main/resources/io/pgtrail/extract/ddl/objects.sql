-- Finds and describes the objects that a command has touched.

-- @functions
-- The server locks each table that it writes SQL about. The command may not have locked it: GRANT locks nothing, and
-- ALTER VIEW not the view's tables. So this returns null rather than wait, and rolls back to give up what it has locked.
CREATE OR REPLACE FUNCTION @schema.ddl_read(wanted_catalog text, wanted_oid oid, may_wait boolean) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  described jsonb;
BEGIN
  PERFORM set_config('lock_timeout', '1', true) WHERE NOT may_wait;
  @describe
  RAISE no_data_found;
EXCEPTION
  WHEN no_data_found THEN RETURN coalesce(described, '{}');
  -- An old snapshot may also show an expression that names what has been dropped since.
  WHEN lock_not_available OR internal_error OR undefined_object OR undefined_table THEN
    IF may_wait THEN
      RAISE;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION @schema.ddl_description(wanted_catalog text, wanted_oid oid, may_wait boolean) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  described jsonb;
  its_table oid;
BEGIN
  IF EXISTS (SELECT FROM pg_depend WHERE classid = wanted_catalog::regclass AND objid = wanted_oid AND deptype = 'e') THEN
    RETURN NULL;
  END IF;
  described := @schema.ddl_read(wanted_catalog, wanted_oid, may_wait);
  IF described IS NULL THEN
    -- The Extract keeps the text that it knows, and reads it later. This waits only if it is a catalog that is locked, and then a second try succeeds.
    @describeWithoutText
    described := coalesce(@schema.ddl_read(wanted_catalog, wanted_oid, may_wait), described);
  END IF;
  described := nullif(described, '{}');
  its_table := CASE WHEN described ->> 'tableOid' <> '0' THEN (described ->> 'tableOid')::oid WHEN wanted_catalog = 'pg_class' THEN wanted_oid END;
  IF (described #>> '{name,schema}' ~ '^(pg_|information_schema$)' AND wanted_catalog <> 'pg_extension') OR described #>> '{name,schema}' = @schemaText
    -- A table that has been dropped since the snapshot has no name.
    OR described @? '$.lineage[*] ? (!exists(@.name))'
    OR (SELECT relpersistence FROM pg_class WHERE oid = its_table ORDER BY xmax <> '0' LIMIT 1) <> 'p'
    OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = its_table AND deptype = 'e') THEN
    RETURN NULL;
  END IF;
  RETURN described;
END $$;

-- Whether this transaction may have written a catalog row in command number "since" or later.
-- A row that was deleted in a subtransaction which then rolled back no longer tells its command.
CREATE OR REPLACE FUNCTION @schema.ddl_is_written(inserter xid, command cid, deleter xid, since int8) RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT age(inserter) BETWEEN -10000000 AND 0 AND (command::text::int8 >= since OR deleter <> '0')
$$;

-- The server does not tell an event trigger what GRANT and REVOKE were run on.
CREATE OR REPLACE FUNCTION @schema.ddl_granted_on(types text[], since int8) RETURNS TABLE (catalog text, object oid)
LANGUAGE plpgsql STABLE SET enable_seqscan = on AS $$
BEGIN
  IF types && '{TABLE,SEQUENCE}' THEN
    RETURN QUERY SELECT 'pg_class', oid FROM pg_class WHERE @schema.ddl_is_written(xmin, cmin, xmax, since);
    IF NOT FOUND THEN
      RETURN QUERY SELECT DISTINCT 'pg_class', attrelid FROM pg_attribute WHERE @schema.ddl_is_written(xmin, cmin, xmax, since);
    END IF;
  END IF;
  RETURN QUERY
    SELECT 'pg_proc', oid FROM pg_proc WHERE types && '{FUNCTION,PROCEDURE,ROUTINE}' AND @schema.ddl_is_written(xmin, cmin, xmax, since)
    UNION ALL SELECT 'pg_type', oid FROM pg_type WHERE types && '{TYPE,DOMAIN}' AND @schema.ddl_is_written(xmin, cmin, xmax, since)
    UNION ALL SELECT 'pg_namespace', oid FROM pg_namespace WHERE types && '{SCHEMA}' AND @schema.ddl_is_written(xmin, cmin, xmax, since)
    UNION ALL SELECT 'pg_default_acl', oid FROM pg_default_acl WHERE @schema.ddl_is_written(xmin, cmin, xmax, since);
END $$;

-- The relations that a command names or names a part of, and those below them that it has changed too.
CREATE OR REPLACE FUNCTION @schema.ddl_relations(tag text, catalogs text[], objects oid[], since int8) RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  named oid[] := ARRAY(
    SELECT DISTINCT relation FROM unnest(catalogs, objects) w(catalog, object), LATERAL (
      SELECT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = object LIMIT 1), object) WHERE catalog = 'pg_class'
      UNION ALL SELECT conrelid FROM pg_constraint WHERE catalog = 'pg_constraint' AND oid = object AND conrelid <> 0
      UNION ALL SELECT tgrelid FROM pg_trigger WHERE catalog = 'pg_trigger' AND oid = object) found(relation));
  detached oid[] := '{}';
BEGIN
  IF tag = 'ALTER TYPE' THEN
    named := named || ARRAY(
      SELECT c.oid FROM unnest(catalogs, objects) w(catalog, object), LATERAL (
        SELECT objid, refobjid FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND classid = 'pg_class'::regclass AND objsubid = 0
          AND refobjid = CASE catalog WHEN 'pg_type' THEN object ELSE (SELECT reltype FROM pg_class WHERE oid = object LIMIT 1) END OFFSET 0) d,
        LATERAL (SELECT oid FROM pg_class WHERE oid = objid AND reloftype = refobjid OFFSET 0) c
      WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND @schema.ddl_is_written(xmin, cmin, xmax, since)));
  ELSIF tag = 'ALTER TABLE' AND EXISTS (SELECT FROM pg_class WHERE oid = ANY (named) AND relkind = 'p')
    AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = ANY (named) AND @schema.ddl_is_written(xmin, cmin, xmax, since)) THEN
    -- Only its lock still ties a partition that has just been detached to the command.
    detached := ARRAY(
      SELECT c.oid FROM pg_locks, LATERAL (SELECT oid FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p') AND NOT relispartition
        AND @schema.ddl_is_written(xmin, cmin, xmax, since) OFFSET 0) c
      WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relation <> ALL (named));
  END IF;
  IF tag = 'ALTER TABLE' AND current_setting('transaction_isolation') !~ '^read' THEN
    -- The snapshot does not show that a younger child is one. Its lock does, and the inherited columns that the command has written.
    named := named || ARRAY(
      SELECT DISTINCT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relation <> ALL (named)
        AND (SELECT true FROM pg_attribute WHERE attrelid = relation AND attinhcount > 0 AND @schema.ddl_is_written(xmin, cmin, xmax, since) LIMIT 1));
  END IF;
  RETURN ARRAY(
    WITH RECURSIVE tree(relation, has_moved) AS (
      SELECT unnest(named), false UNION SELECT unnest(detached), true
      UNION SELECT inhrelid, has_moved OR is_attached FROM tree,
        LATERAL (SELECT inhrelid, @schema.ddl_is_written(xmin, cmin, xmax, since) AS is_attached FROM pg_inherits WHERE inhparent = relation OFFSET 0) below)
    SELECT DISTINCT relation FROM tree
    WHERE has_moved OR relation = ANY (named) OR (SELECT true FROM (
      SELECT xmin, cmin, xmax FROM pg_class WHERE oid = relation
      UNION ALL SELECT xmin, cmin, xmax FROM pg_attribute WHERE attrelid = relation AND attnum > 0
      UNION ALL SELECT xmin, cmin, xmax FROM pg_attrdef WHERE adrelid = relation
      UNION ALL SELECT xmin, cmin, xmax FROM pg_constraint WHERE conrelid = relation
      UNION ALL SELECT xmin, cmin, xmax FROM pg_trigger WHERE tgrelid = relation
      UNION ALL SELECT written.* FROM pg_index i, LATERAL (
        SELECT i.xmin, i.cmin, i.xmax UNION ALL SELECT xmin, cmin, xmax FROM pg_inherits WHERE inhrelid = indexrelid) written WHERE indrelid = relation
    ) rows(inserter, command, deleter) WHERE @schema.ddl_is_written(inserter, command, deleter, since) LIMIT 1));
END $$;

-- Describes these objects, and these relations with all their parts. The snapshot tells the Extract whose changes that has missed.
CREATE OR REPLACE FUNCTION @schema.ddl_descriptions(catalogs text[], objects oid[], relations oid[], may_wait boolean) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    WITH described AS MATERIALIZED (
      SELECT @schema.ddl_description(catalog, object, may_wait) AS description FROM (
        SELECT * FROM unnest(catalogs, objects) WHERE catalogs IS NOT NULL
        UNION SELECT 'pg_type', (SELECT contypid FROM pg_constraint WHERE oid = object LIMIT 1) FROM unnest(catalogs, objects) w(catalog, object) WHERE catalog = 'pg_constraint'
        UNION SELECT 'pg_type', (SELECT rngtypid FROM pg_range WHERE rngmultitypid = object LIMIT 1) FROM unnest(catalogs, objects) w(catalog, object) WHERE catalog = 'pg_type'
        UNION SELECT 'pg_opfamily', (SELECT opcfamily FROM pg_opclass WHERE oid = object LIMIT 1) FROM unnest(catalogs, objects) w(catalog, object) WHERE catalog = 'pg_opclass'
        UNION SELECT part.* FROM unnest(relations) wanted(wanted_oid), LATERAL (
          SELECT 'pg_class', wanted_oid
          UNION ALL SELECT 'pg_type', reltype FROM pg_class WHERE oid = wanted_oid AND relkind = 'c'
          UNION ALL @belonging) part) wanted(catalog, object)
      WHERE object <> 0)
    SELECT jsonb_build_object('snapshot', pg_current_snapshot()::text,
      'objects', (SELECT coalesce(jsonb_agg(description), '[]') FROM described WHERE description IS NOT NULL),
      -- A schema may be renamed before this transaction commits.
      'schemas', (SELECT coalesce(jsonb_object_agg(name #>> '{}', to_regnamespace(quote_ident(name #>> '{}'))::oid::text), '{}')
        FROM (SELECT DISTINCT jsonb_path_query(description, path) FROM described,
          unnest('{$.name.schema,$.lineage.schema,$.parents.name.schema,$.needs.name.schema}'::jsonpath[]) path) schemas(name) WHERE name <> '""')));
END $$;
