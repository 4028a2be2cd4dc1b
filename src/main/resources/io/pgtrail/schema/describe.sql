-- How each catalog's objects are described. A section gives one row for the object wanted_oid, or none:
--   kind, schema, name, the table that it belongs to, its owner, its facts, its members.
-- Facts that end in Id tell whether something was changed, which its text cannot: that also changes
-- when anything that it names is renamed. Run with an empty search_path, so that names are qualified.
--
-- Under REPEATABLE READ, a query sees the catalog as of the transaction's snapshot, with the transaction's own changes.
-- A row that another has updated since may then show twice, and the own version is the one without an xmax.
-- An index scan shows only the older one if both are HOT updates, so the Extract reads such an object again later.
-- The names of other objects come from pg_identify_object_as_address, which knows the newest.

-- @pg_namespace
SELECT 'SCHEMA', oid, nspname, NULL::oid, nspowner, '{}'::jsonb, NULL::jsonb FROM pg_namespace WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_extension
SELECT 'EXTENSION', extnamespace, extname, NULL::oid, extowner, '{}'::jsonb, NULL::jsonb FROM pg_extension WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_collation
SELECT 'COLLATION', collnamespace, collname, NULL::oid, collowner,
  jsonb_build_object('definition', '(' || concat_ws(', ', 'provider = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
    CASE WHEN collcollate <> collctype THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
      ELSE format('locale = %L', coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate)) END,
    'deterministic = ' || collisdeterministic, 'rules = ' || quote_literal(to_jsonb(c) ->> 'collicurules')) || ')'),
  NULL::jsonb
FROM pg_collation c WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_type
SELECT CASE typtype WHEN 'e' THEN 'ENUM' WHEN 'd' THEN 'DOMAIN' WHEN 'r' THEN 'RANGE' ELSE 'COMPOSITE' END,
  typnamespace, typname, NULL::oid, typowner,
  CASE typtype
    WHEN 'd' THEN jsonb_build_object(
      'type', format_type(typbasetype, typtypmod),
      'collation', (SELECT t.typcollation::regcollation::text FROM pg_type b WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation LIMIT 1),
      'default', pg_get_expr(typdefaultbin, 0), 'defaultId', hashtextextended(typdefaultbin::text COLLATE "C", 0)::text,
      'notNull', nullif(typnotnull, false)::text) || coalesce((
        SELECT jsonb_build_object('notNullName', conname, 'notNullComment', obj_description(k.oid, 'pg_constraint'))
        FROM pg_constraint k WHERE contypid = t.oid AND contype = 'n' AND typnotnull ORDER BY k.xmax <> '0' LIMIT 1), '{}')
    WHEN 'r' THEN (SELECT jsonb_build_object('definition', 'AS RANGE (' || concat_ws(', ',
      'subtype = ' || format_type(rngsubtype, NULL), 'subtype_diff = ' || nullif(rngsubdiff, 0)::regproc,
      'multirange_type_name = ' || format_type(rngmultitypid, NULL),
      (SELECT 'collation = ' || rngcollation::regcollation FROM pg_type b WHERE b.oid = rngsubtype AND b.typcollation <> rngcollation LIMIT 1),
      (SELECT format('subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass WHERE oid = rngsubopc AND NOT opcdefault LIMIT 1)) || ')')
      FROM pg_range WHERE rngtypid = t.oid)
    ELSE '{}' END,
  CASE typtype
    WHEN 'e' THEN (SELECT jsonb_agg(jsonb_build_object('number', e.oid::int8, 'name', enumlabel, 'facts', '{}'::jsonb) ORDER BY enumsortorder)
      FROM (SELECT DISTINCT ON (oid) * FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid, xmax <> '0') e)
    WHEN 'd' THEN (SELECT jsonb_agg(jsonb_build_object('number', k.oid::int8, 'name', conname, 'facts',
        jsonb_build_object('definition', pg_get_constraintdef(k.oid), 'validated', nullif(convalidated, false)::text,
          'comment', obj_description(k.oid, 'pg_constraint'))) ORDER BY k.oid)
      FROM pg_constraint k WHERE contypid = t.oid AND contype = 'c')
    WHEN 'c' THEN (SELECT jsonb_agg(jsonb_build_object('number', attnum, 'name', attname, 'facts', jsonb_build_object(
        'type', format_type(atttypid, atttypmod), 'typeId', concat_ws(' ', atttypid, atttypmod, attcollation),
        'collation', (SELECT attcollation::regcollation::text FROM pg_type b WHERE b.oid = atttypid AND b.typcollation <> attcollation LIMIT 1),
        'comment', col_description(attrelid, attnum))) ORDER BY attnum)
      FROM (SELECT DISTINCT ON (attnum) * FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 ORDER BY attnum, xmax <> '0') a
      WHERE NOT attisdropped) END
FROM pg_type t
WHERE oid = wanted_oid AND (typtype IN ('e', 'd', 'r') OR EXISTS (SELECT FROM pg_class WHERE oid = t.typrelid AND relkind = 'c'))
ORDER BY xmax <> '0'

-- @pg_proc
SELECT 'FUNCTION', pronamespace, proname, NULL::oid, proowner,
  jsonb_build_object('definition', CASE prokind WHEN 'a' THEN (@aggregate) ELSE pg_get_functiondef(oid) END, 'arguments', oidvectortypes(proargtypes)), NULL::jsonb
FROM pg_proc p WHERE oid = wanted_oid
  -- A range type makes its constructors itself.
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'i')
ORDER BY xmax <> '0'

-- @options
-- The storage parameters of the relation "c", with those of its TOAST table.
SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
FROM (SELECT '', c.reloptions UNION ALL (SELECT 'toast.', reloptions FROM pg_class WHERE oid = c.reltoastrelid ORDER BY xmax <> '0' LIMIT 1)) lists(prefix, list),
  pg_options_to_table(list)

-- @indexColumns
-- The columns of the index "c" that have a statistics target.
SELECT jsonb_agg(jsonb_build_object('number', attnum, 'name', attnum::text, 'facts', jsonb_build_object('statistics', attstattarget::text)) ORDER BY attnum)
FROM (SELECT DISTINCT ON (attnum) * FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum, xmax <> '0') a WHERE attstattarget >= 0

-- @pg_class
SELECT CASE WHEN relkind IN ('r', 'p') THEN 'TABLE' WHEN relkind IN ('v', 'm') THEN 'VIEW' WHEN relkind = 'S' THEN 'SEQUENCE' ELSE 'INDEX' END,
  relnamespace, relname, coalesce(indrelid, owning.attrelid), relowner,
  CASE
    WHEN relkind IN ('r', 'p') THEN jsonb_build_object(
      'unlogged', nullif(relpersistence = 'u', false)::text,
      'partitionKey', pg_get_partkeydef(c.oid), 'bound', pg_get_expr(relpartbound, c.oid),
      'options', (@options), 'accessMethod', method, 'ofType', format_type(nullif(reloftype, 0), NULL), 'ofTypeId', nullif(reloftype, 0)::text,
      'replicaIdentity', CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' WHEN 'i' THEN 'USING INDEX' END,
      'hasChildren', CASE WHEN relkind = 'r' AND relhassubclass THEN (SELECT 'true' FROM pg_inherits WHERE inhparent = c.oid LIMIT 1) END)
    WHEN relkind IN ('v', 'm') THEN jsonb_build_object(
      'materialized', nullif(relkind = 'm', false)::text, 'definition', rtrim(pg_get_viewdef(c.oid), ';'),
      'definitionId', (SELECT hashtextextended(ev_action::text COLLATE "C", 0)::text FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN' ORDER BY xmax <> '0' LIMIT 1),
      'options', (@options), 'accessMethod', method)
    WHEN relkind = 'S' THEN (SELECT jsonb_build_object(
      'type', format_type(seqtypid, NULL),
      'options', format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %sCYCLE',
        seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END),
      'column', owning.attname, 'columnId', owning.attrelid || ' ' || owning.attnum,
      'hasOwnType', CASE WHEN owning.deptype = 'i' AND owning.atttypid <> seqtypid THEN 'true' END,
      'identity', CASE WHEN owning.deptype = 'i' THEN CASE owning.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END END)
      FROM pg_sequence WHERE seqrelid = c.oid ORDER BY xmax <> '0' LIMIT 1)
    ELSE jsonb_build_object(
      'unique', nullif(indisunique, false)::text, 'invalid', nullif(NOT indisvalid, false)::text,
      'parentId', (SELECT inhparent::text FROM pg_inherits WHERE inhrelid = c.oid LIMIT 1),
      'definition', substr(pg_get_indexdef(c.oid), 2 + length(format('CREATE %sINDEX %I ON %s%s',
        CASE WHEN indisunique THEN 'UNIQUE ' END, relname, CASE relkind WHEN 'I' THEN 'ONLY ' END, indrelid::regclass))),
      'options', (@options), 'clustered', nullif(indisclustered, false)::text, 'replicaIdentity', CASE WHEN indisreplident THEN 'USING INDEX' END)
  END,
  CASE WHEN relkind IN ('r', 'p', 'v', 'm') THEN (
    SELECT jsonb_agg(jsonb_build_object('number', a.attnum, 'name', a.attname, 'facts', jsonb_build_object(
      'type', format_type(a.atttypid, a.atttypmod), 'typeId', concat_ws(' ', a.atttypid, a.atttypmod, a.attcollation),
      'collation', CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
      'notNull', nullif(a.attnotnull AND n.convalidated IS NOT FALSE, false)::text,
      'notNullName', CASE WHEN n.convalidated THEN n.conname END, 'notNullNoInherit', nullif(n.convalidated AND n.connoinherit, false)::text,
      'notNullInherited', nullif(n.convalidated AND NOT n.conislocal, false)::text,
      'notNullComment', CASE WHEN n.convalidated THEN obj_description(n.oid, 'pg_constraint') END,
      'default', pg_get_expr(adbin, adrelid), 'defaultId', d.oid::text,
      'generated', CASE a.attgenerated WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' END,
      'storage', CASE WHEN a.attstorage <> t.typstorage THEN
        CASE a.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END,
      'typeStorage', CASE t.typstorage WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' END,
      'compression', CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END, 'statistics', nullif(a.attstattarget, -1)::text,
      'options', (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(a.attoptions)
        -- Some builds of the server keep an option of their own there, whose value holds for one database only.
        WHERE option_name IN ('n_distinct', 'n_distinct_inherited')),
      'inherited', nullif(a.attinhcount > 0, false)::text, 'local', nullif(a.attislocal, false)::text,
      'parentCount', CASE WHEN a.attinhcount > 1 THEN a.attinhcount::text END,
      'missing', CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END,
      'acl', nullif(array_to_string(a.attacl, ','), ''),
      'comment', col_description(c.oid, a.attnum))) ORDER BY a.attnum)
    FROM (SELECT DISTINCT ON (attnum) * FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum, xmax <> '0') a
    LEFT JOIN LATERAL (SELECT * FROM pg_type WHERE oid = a.atttypid LIMIT 1) t ON true
    LEFT JOIN LATERAL (SELECT * FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum AND a.atthasdef ORDER BY xmax <> '0' LIMIT 1) d ON true
    LEFT JOIN LATERAL (SELECT * FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND conkey[1] = a.attnum AND a.attnotnull
      AND current_setting('server_version_num')::int >= 180000 ORDER BY xmax <> '0' LIMIT 1) n ON true
    WHERE NOT a.attisdropped)
  WHEN indrelid IS NOT NULL THEN (@indexColumns) END
FROM ((SELECT * FROM pg_class WHERE oid = wanted_oid ORDER BY xmax <> '0')
  -- A table that is younger than the snapshot has no owner here, and only the columns that this transaction has altered.
  UNION ALL SELECT unseen.* FROM pg_identify_object_as_address('pg_class'::regclass, wanted_oid, 0) address,
    jsonb_populate_record(NULL::pg_class, jsonb_object('{oid,relname,relkind,relpersistence}', ARRAY[wanted_oid::text, object_names[2], 'r', 'p'])) unseen
  WHERE address.type = 'table' AND object_names <> '{}' AND current_setting('transaction_isolation') !~ '^read'
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = wanted_oid AND attnum > 0) LIMIT 1) c
LEFT JOIN LATERAL (SELECT quote_ident(amname) FROM pg_am WHERE oid = relam AND amname <> 'heap' LIMIT 1) am(method) ON true
LEFT JOIN LATERAL (SELECT * FROM pg_index WHERE indexrelid = c.oid ORDER BY xmax <> '0' LIMIT 1) i ON true
LEFT JOIN LATERAL (
  SELECT attrelid, attnum, attname, atttypid, attidentity, deptype
  FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
  WHERE c.relkind = 'S' AND classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = classid AND deptype IN ('a', 'i')
  ORDER BY pg_depend.xmax <> '0', pg_attribute.xmax <> '0' LIMIT 1) owning ON true
WHERE (relkind IN ('r', 'p', 'v', 'm', 'S') OR indrelid IS NOT NULL) AND relpersistence <> 't'
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = c.oid AND contype IN ('p', 'u', 'x'))

-- @pg_constraint
-- A NOT NULL constraint is a fact of its column, unless it is NOT VALID: then it is added after the rows, as a check is.
SELECT 'CONSTRAINT', connamespace, conname, conrelid, relowner,
  jsonb_build_object('type', contype::text, 'definition', pg_get_constraintdef(k.oid),
    'validated', nullif(convalidated, false)::text,
    'deferral', CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' WHEN condeferrable THEN 'DEFERRABLE INITIALLY IMMEDIATE' END,
    'indexId', CASE WHEN contype <> 'f' THEN nullif(conindid, 0)::text END,
    'parentId', nullif(conparentid, 0)::text, 'inherited', nullif(conparentid <> 0 OR NOT conislocal, false)::text,
    'merged', nullif(conparentid = 0 AND conislocal AND coninhcount > 0, false)::text) || coalesce(its_index.facts, '{}'),
  its_index.members
FROM pg_constraint k LEFT JOIN pg_class c ON c.oid = conrelid
LEFT JOIN LATERAL (
  SELECT jsonb_build_object('options', (@options), 'clustered', nullif(indisclustered, false)::text,
    'replicaIdentity', CASE WHEN indisreplident THEN 'USING INDEX' END, 'indexComment', obj_description(c.oid, 'pg_class')), (@indexColumns)
  FROM pg_class c, pg_index i WHERE contype <> 'f' AND c.oid = conindid AND indexrelid = conindid
  ORDER BY c.xmax <> '0', i.xmax <> '0' LIMIT 1) its_index(facts, members) ON true
WHERE k.oid = wanted_oid AND (contype IN ('p', 'u', 'x', 'f', 'c') OR (contype = 'n' AND NOT convalidated)) AND conrelid <> 0 AND coalesce(relkind IN ('r', 'p') AND relpersistence <> 't', true)
ORDER BY k.xmax <> '0'

-- @pg_trigger
SELECT 'TRIGGER', relnamespace, tgname, tgrelid, relowner,
  jsonb_build_object('definition', pg_get_triggerdef(t.oid),
    'definitionId', concat_ws(' ', tgfoid, tgtype, tgattr, tgargs, hashtextextended(tgqual::text COLLATE "C", 0)),
    'enabled', CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' END,
    'inherited', nullif(tgparentid <> 0, false)::text),
  NULL::jsonb
FROM pg_trigger t LEFT JOIN pg_class c ON c.oid = tgrelid
WHERE t.oid = wanted_oid AND NOT tgisinternal AND relpersistence IS DISTINCT FROM 't'
ORDER BY t.xmax <> '0'

-- @description
-- Around a section. An object's needs are what its text may name; a member of an extension stands for that extension.
SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 2, 'kind', o.kind, 'id', jsonb_build_object('catalog', '@catalog', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('name', o.name, 'schema', coalesce(
    CASE WHEN o.kind <> 'STATISTICS' THEN (pg_identify_object_as_address('pg_class'::regclass, o.table_oid, 0)).object_names[1] END,
    (pg_identify_object_as_address('pg_namespace'::regclass, o.namespace, 0)).object_names[1], '')),
  'table', CASE WHEN o.table_oid IS NOT NULL THEN
    (SELECT jsonb_build_object('schema', object_names[1], 'name', object_names[2]) FROM pg_identify_object_as_address('pg_class'::regclass, o.table_oid, 0)) END,
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', coalesce(pg_get_userbyid(o.owner), ''),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, '@catalog')) || @privileges,
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', object_names[1], 'name', object_names[2]) FROM pg_identify_object_as_address('pg_class'::regclass, relid, 0)) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', inhparent::int8),
      'name', jsonb_build_object('schema', object_names[1], 'name', object_names[2]), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits, pg_identify_object_as_address('pg_class'::regclass, inhparent, 0)
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid AND object_names <> '{}'), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', CASE WHEN address.type IN ('operator class', 'operator family')
          THEN jsonb_build_object('schema', address.object_names[2], 'name', address.object_names[3])
          ELSE jsonb_build_object('schema', address.object_names[1], 'name', coalesce(address.object_names[2], '')) END,
        'relation', address.type IN ('table', 'view', 'materialized view', 'foreign table'),
        'table', (SELECT jsonb_build_object('schema', owning.object_names[1], 'name', owning.object_names[2])
          FROM pg_depend, pg_identify_object_as_address(refclassid, refobjid, 0) owning
          WHERE address.type = 'sequence' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') AND owning.object_names <> '{}' LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (pg_identify_object_as_address('pg_namespace'::regclass, named.typnamespace, 0)).object_names[1], 'name', named.typname)) END END)
    FROM (
      SELECT '@catalog'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind IN ('TABLE', 'VIEW') AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid AND rulename = '_RETURN'
      UNION ALL SELECT classid, objid FROM pg_depend WHERE o.kind IN ('OPERATOR_CLASS', 'OPERATOR_FAMILY')
        AND refclassid = '@catalog'::regclass AND refobjid = wanted_oid AND deptype <> 'n' AND classid IN ('pg_amop'::regclass, 'pg_amproc'::regclass)
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid = ANY ('{pg_class,pg_type,pg_proc,pg_collation,pg_operator,pg_opclass,pg_opfamily,pg_ts_config,pg_ts_dict,pg_ts_parser,pg_ts_template}'::regclass[])
      -- The definitions of ranges and operators name these, and pg_depend does not.
      UNION ALL SELECT part.catalog, rngmultitypid FROM pg_range WHERE o.kind = 'RANGE' AND rngtypid = part.oid
      UNION ALL SELECT part.catalog, other FROM pg_operator, unnest(ARRAY[oprcom, oprnegate]) other WHERE o.kind = 'OPERATOR' AND oid = part.oid AND other >= 16384
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c' LIMIT 1) AS table_oid,
        (SELECT rngtypid FROM pg_range WHERE e.typtype = 'm' AND rngmultitypid = e.oid LIMIT 1) AS range_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.range_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = element.oid ORDER BY xmax <> '0' LIMIT 1) named ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE coalesce(named.oid, needed.oid) <> wanted_oid AND address.object_names <> '{}' AND address.type NOT IN ('index', 'composite type')), '[]')))
FROM (@section LIMIT 1) o(kind, namespace, name, table_oid, owner, facts, members)
