-- Keeps the tables that a command has touched in the Extracts' publications, and the application's writes working.

-- @functions
-- Whether an Extract's TABLE statements take the table with this description.
CREATE OR REPLACE FUNCTION @schema.ddl_takes(capture @schema.ddl_captures, described jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT coalesce(bool_or(name LIKE ANY (capture.included)) AND NOT bool_or(name LIKE ANY (capture.excluded)), false)
    FROM (SELECT (level ->> 'schema') || chr(1) || (level ->> 'name') FROM jsonb_array_elements(described -> 'lineage') level) levels(name));
END $$;

-- Whether the table's updates and deletes would work in a publication under this setting; null stands for its own.
CREATE OR REPLACE FUNCTION @schema.ddl_is_publishable(relation oid, identity "char") RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT CASE coalesce(identity, relreplident) WHEN 'f' THEN @canBeFull WHEN 'd' THEN @hasPrimaryKey WHEN 'i' THEN @hasIdentityIndex ELSE false END
      -- An older snapshot may not show the key.
      OR (identity IS NULL AND current_setting('transaction_isolation') <> 'read committed' AND pg_get_replica_identity_index(relation) IS NOT NULL)
    FROM pg_class c WHERE oid = relation ORDER BY xmax <> '0' LIMIT 1);
END $$;

-- Frameworks add the key after creating the table, and FULL would cost WAL for ever.
CREATE OR REPLACE FUNCTION @schema.ddl_undo_full(wanted oid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  is_full boolean := (SELECT relreplident = 'f' FROM pg_class WHERE oid = wanted ORDER BY xmax <> '0' LIMIT 1);
BEGIN
  -- Reading the table under SERIALIZABLE could make this transaction or another fail.
  IF current_setting('transaction_isolation') <> 'serializable' AND (is_full IS NOT TRUE OR @schema.ddl_is_publishable(wanted, 'd'::"char")) THEN
    DELETE FROM @schema.ddl_identities WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM @schema.ddl_identities WHERE relation = wanted AND xmax = '0' FOR UPDATE SKIP LOCKED));
    IF FOUND AND is_full THEN
      EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', wanted::regclass);
    END IF;
  END IF;
END $$;

-- Whether a table is in a publication now, whatever the snapshot shows. pg_get_publication_tables would lock all its tables.
CREATE OR REPLACE FUNCTION @schema.ddl_has_joined(relation oid, publication text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_get_object_address('publication relation', (pg_identify_object_as_address('pg_class'::regclass, relation, 0)).object_names, ARRAY[publication]);
  RETURN true;
EXCEPTION WHEN undefined_object THEN
  RETURN false;
END $$;

-- Returns whether the Extract gets the table's changes: 'no', 'as before', 'from now on', or 'by its DBA'.
CREATE OR REPLACE FUNCTION @schema.ddl_publish(capture @schema.ddl_captures, relation oid, takes boolean, is_new boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  publication text := (SELECT pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = relation AND pubname = ANY (capture.own) LIMIT 1);
  is_publishable boolean := @schema.ddl_is_publishable(relation, NULL::"char");
BEGIN
  IF publication IS NULL AND NOT is_new AND current_setting('transaction_isolation') <> 'read committed' THEN
    publication := (SELECT name FROM unnest(capture.own) name WHERE @schema.ddl_has_joined(relation, name) LIMIT 1);
  END IF;
  -- Leaving a publication that another transaction has locked would mean waiting for that, with the table locked.
  IF NOT is_publishable AND @schema.ddl_is_publishable(relation, 'f'::"char") AND @schema.ddl_is_held(relation, is_new)
    AND (CASE WHEN takes AND capture.adds_identity THEN true WHEN publication IS NULL THEN false
      ELSE NOT pg_try_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication)) END) THEN
    EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', relation::regclass);
    INSERT INTO @schema.ddl_identities VALUES (relation);
    is_publishable := true;
  END IF;
  IF publication IS NOT NULL AND NOT is_publishable THEN
    -- New tables then join another publication, and do not wait for this one.
    PERFORM pg_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication));
    EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', publication, relation::regclass);
    RETURN 'no';
  ELSIF NOT takes THEN
    RETURN 'no';
  ELSIF capture.named <> '{}' THEN
    RETURN 'by its DBA';
  ELSIF publication IS NOT NULL THEN
    RETURN 'as before';
  END IF;
  -- Any other table is left to the Extract, which waits out its writers and has it loaded.
  IF is_publishable AND @schema.ddl_is_held(relation, is_new) THEN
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

-- Whether no other transaction can be using the table. pg_locks is read whole, so a new table is spared that.
CREATE OR REPLACE FUNCTION @schema.ddl_is_held(wanted oid, is_new boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN is_new OR EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = wanted AND mode = 'AccessExclusiveLock');
END $$;

-- How much of a table the DBA's publications send: 'all tables', 'whole', 'partial', or null for nothing.
CREATE OR REPLACE FUNCTION @schema.ddl_share(named text[], relation oid, described jsonb) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_publication WHERE pubname = ANY (named) AND puballtables AND (NOT pubviaroot OR described #> '{facts,bound}' IS NULL)) THEN
    RETURN 'all tables';
  END IF;
  RETURN (
    SELECT CASE WHEN bool_or(place = 1 AND to_jsonb(t) ->> 'rowfilter' IS NULL)
      AND NOT EXISTS (SELECT FROM pg_publication_rel r WHERE prrelid = relation AND to_jsonb(r) ->> 'prattrs' IS NOT NULL) THEN 'whole' WHEN count(*) > 0 THEN 'partial' END
    FROM pg_publication_tables t, jsonb_array_elements(described -> 'lineage') WITH ORDINALITY levels(level, place)
    WHERE pubname = ANY (named) AND schemaname = level ->> 'schema' AND tablename = level ->> 'name');
END $$;

-- Whether the snapshot shows the columns that the table has now.
CREATE OR REPLACE FUNCTION @schema.ddl_sees_columns(relation oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN current_setting('transaction_isolation') = 'read committed' OR NOT EXISTS (
    SELECT FROM generate_series(1, (SELECT coalesce(max(attnum), 0) + 1 FROM pg_attribute WHERE attrelid = relation AND attnum > 0)) number
    WHERE (pg_identify_object_as_address('pg_class'::regclass, relation, number)).object_names[3] COLLATE "C"
      IS DISTINCT FROM (SELECT attname::text FROM pg_attribute WHERE attrelid = relation AND attnum = number ORDER BY xmax <> '0' LIMIT 1));
END $$;

-- Announces a table whose rows the stream may not bring, or returns null if there is no such doubt. Only the Extract
-- knows how the table was, so it decides whether they are needed.
CREATE OR REPLACE FUNCTION @schema.ddl_image(described jsonb, is_new boolean, is_rewritten boolean, may_have_moved boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  relation oid := described #>> '{id,oid}';
  capture @schema.ddl_captures;
  gets text;
  share text;
  whole text[] := '{}';
  partial text[] := '{}';
  joined text[] := '{}';
  listed text[] := '{}';
  max_bytes bigint := 0;
BEGIN
  FOR capture IN SELECT * FROM @schema.ddl_captures LOOP
    gets := @schema.ddl_publish(capture, relation, @schema.ddl_takes(capture, described), is_new);
    CONTINUE WHEN gets = 'no' OR NOT (is_rewritten OR gets = 'from now on' OR (gets = 'by its DBA' AND (is_new OR may_have_moved)));
    share := CASE gets WHEN 'by its DBA' THEN @schema.ddl_share(capture.named, relation, described) ELSE 'all tables' END;
    CONTINUE WHEN share IS NULL;
    joined := joined || ARRAY(SELECT capture.slot WHERE gets = 'from now on');
    listed := listed || ARRAY(SELECT capture.slot WHERE share <> 'all tables');
    -- An older snapshot would miss rows, but for those that this transaction has written.
    IF share <> 'partial' AND (is_new OR is_rewritten OR (current_setting('transaction_isolation') = 'read committed' AND @schema.ddl_is_held(relation, false)))
      AND @schema.ddl_sees_columns(relation) THEN
      whole := whole || capture.slot;
      max_bytes := greatest(max_bytes, capture.image_bytes);
    ELSE
      partial := partial || capture.slot;
    END IF;
  END LOOP;
  RETURN (
    SELECT jsonb_build_object('oid', relation::int8, 'whole', whole, 'partial', partial, 'joined', joined, 'listed', listed, 'maxBytes', max_bytes,
      'isRewritten', is_rewritten, 'isEmpty', pg_relation_size(relation) = 0, 'identity', relreplident, 'columns', (
        SELECT coalesce(jsonb_agg(jsonb_build_object('name', attname, 'typeOid', atttypid::int4, 'typeModifier', atttypmod, 'key',
          relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
            AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)) ORDER BY attnum), '[]')
        FROM (SELECT DISTINCT ON (attnum) * FROM pg_attribute WHERE attrelid = relation AND attnum > 0 ORDER BY attnum, xmax <> '0') a
        WHERE NOT attisdropped AND (attgenerated = '' OR (attgenerated = 's' AND current_setting('server_version_num')::int >= 180000))))
    FROM pg_class WHERE oid = relation AND whole || partial <> '{}' ORDER BY xmax <> '0' LIMIT 1);
END $$;
