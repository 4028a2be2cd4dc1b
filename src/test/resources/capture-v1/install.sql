-- The capture of DDL as format version 1 installs it.
BEGIN;
SET LOCAL pgtrail.inside = on;
DO $$
DECLARE
  former regrole := (SELECT nspowner FROM pg_catalog.pg_namespace WHERE nspname = 'pgtrail');
BEGIN
  IF former IS NULL THEN
    CREATE SCHEMA "pgtrail";
  ELSE
    ALTER SCHEMA "pgtrail" OWNER TO CURRENT_USER;
    EXECUTE pg_catalog.format('GRANT USAGE, CREATE ON SCHEMA %I TO %s', 'pgtrail', former);
  END IF;
END $$;

CREATE TABLE "pgtrail".ddl_log (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kind text NOT NULL, relation oid NOT NULL, entry text NOT NULL);

CREATE TABLE "pgtrail".ddl_objects (
  catalog text, object oid, table_oid oid NOT NULL, parent_oid oid NOT NULL, description jsonb NOT NULL,
  made_full boolean NOT NULL DEFAULT false, PRIMARY KEY (catalog, object));
CREATE INDEX ON "pgtrail".ddl_objects (table_oid);
CREATE INDEX ON "pgtrail".ddl_objects (parent_oid);

CREATE TABLE "pgtrail".ddl_captures (
  slot text PRIMARY KEY, format_version integer NOT NULL, own text[] NOT NULL, named text[] NOT NULL,
  included text[] NOT NULL, excluded text[] NOT NULL, adds_identity boolean NOT NULL, image_bytes bigint NOT NULL);

CREATE FUNCTION "pgtrail".ddl_describe(wanted_catalog text, wanted_oid oid) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  described jsonb;
  its_table oid;
BEGIN
  IF wanted_catalog = 'pg_namespace' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_namespace', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_namespace')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_namespace'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT 'SCHEMA', oid, nspname, NULL::oid, nspowner, '{}'::jsonb, NULL::jsonb FROM pg_namespace WHERE oid = wanted_oid) o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_collation' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_collation', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_collation')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_collation'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT 'COLLATION', collnamespace, collname, NULL::oid, collowner,
  jsonb_build_object('definition', format('(provider = %s, locale = %L, deterministic = %s)',
    CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
    coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate), collisdeterministic::text)),
  NULL::jsonb
FROM pg_collation c WHERE oid = wanted_oid) o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_type' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_type', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_type')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_type'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT CASE typtype WHEN 'e' THEN 'ENUM' WHEN 'd' THEN 'DOMAIN' WHEN 'r' THEN 'RANGE' ELSE 'COMPOSITE' END,
  typnamespace, typname, NULL::oid, typowner,
  CASE typtype
    WHEN 'd' THEN jsonb_build_object(
      'type', format_type(typbasetype, typtypmod),
      'collation', (SELECT t.typcollation::regcollation::text FROM pg_type b WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation),
      'default', pg_get_expr(typdefaultbin, 0), 'defaultId', hashtextextended(typdefaultbin::text COLLATE "C", 0)::text,
      'notNull', nullif(typnotnull, false)::text)
    WHEN 'r' THEN (SELECT jsonb_build_object('definition', 'AS RANGE (' || concat_ws(', ',
      'subtype = ' || format_type(rngsubtype, NULL), 'subtype_diff = ' || nullif(rngsubdiff, 0)::regproc) || ')')
      FROM pg_range WHERE rngtypid = t.oid)
    ELSE '{}' END,
  CASE typtype
    WHEN 'e' THEN (SELECT jsonb_agg(jsonb_build_object('number', e.oid::int8, 'name', enumlabel, 'facts', '{}'::jsonb) ORDER BY enumsortorder)
      FROM pg_enum e WHERE enumtypid = t.oid)
    WHEN 'd' THEN (SELECT jsonb_agg(jsonb_build_object('number', k.oid::int8, 'name', conname, 'facts',
        jsonb_build_object('definition', pg_get_constraintdef(k.oid), 'validated', nullif(convalidated, false)::text)) ORDER BY k.oid)
      FROM pg_constraint k WHERE contypid = t.oid AND contype = 'c')
    WHEN 'c' THEN (SELECT jsonb_agg(jsonb_build_object('number', attnum, 'name', attname, 'facts', jsonb_build_object(
        'type', format_type(atttypid, atttypmod), 'typeId', concat_ws(' ', atttypid, atttypmod, attcollation),
        'collation', (SELECT attcollation::regcollation::text FROM pg_type b WHERE b.oid = atttypid AND b.typcollation <> attcollation),
        'comment', col_description(attrelid, attnum))) ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) END
FROM pg_type t
WHERE oid = wanted_oid AND (typtype IN ('e', 'd', 'r') OR (SELECT relkind FROM pg_class WHERE oid = t.typrelid) = 'c')) o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_proc' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_proc', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_proc')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_proc'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT 'FUNCTION', pronamespace, proname, NULL::oid, proowner,
  jsonb_build_object('definition', pg_get_functiondef(oid), 'arguments', oidvectortypes(proargtypes)), NULL::jsonb
FROM pg_proc WHERE oid = wanted_oid AND prokind IN ('f', 'p')) o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_class' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_class', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_class')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_class'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT CASE WHEN relkind IN ('r', 'p') THEN 'TABLE' WHEN relkind IN ('v', 'm') THEN 'VIEW' WHEN relkind = 'S' THEN 'SEQUENCE' ELSE 'INDEX' END,
  relnamespace, relname, coalesce(indrelid, owning.attrelid), relowner,
  CASE
    WHEN relkind IN ('r', 'p') THEN jsonb_build_object(
      'unlogged', nullif(relpersistence = 'u', false)::text,
      'partitionKey', pg_get_partkeydef(c.oid), 'bound', pg_get_expr(relpartbound, c.oid),
      'options', (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(reloptions)))
    WHEN relkind IN ('v', 'm') THEN jsonb_build_object(
      'materialized', nullif(relkind = 'm', false)::text, 'definition', rtrim(pg_get_viewdef(c.oid), ';'),
      'definitionId', (SELECT hashtextextended(ev_action::text COLLATE "C", 0)::text FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN'),
      'options', (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(reloptions)))
    WHEN relkind = 'S' THEN (SELECT jsonb_build_object(
      'type', format_type(seqtypid, NULL),
      'options', format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %sCYCLE',
        seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END),
      'column', owning.attname, 'columnId', owning.attrelid || ' ' || owning.attnum,
      'identity', CASE WHEN owning.deptype = 'i' THEN CASE owning.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END END)
      FROM pg_sequence WHERE seqrelid = c.oid)
    ELSE jsonb_build_object(
      'unique', nullif(indisunique, false)::text, 'invalid', nullif(NOT indisvalid, false)::text,
      'parentId', (SELECT inhparent::text FROM pg_inherits WHERE inhrelid = c.oid),
      'definition', substr(pg_get_indexdef(c.oid), 2 + length(format('CREATE %sINDEX %I ON %s%s',
        CASE WHEN indisunique THEN 'UNIQUE ' END, relname, CASE relkind WHEN 'I' THEN 'ONLY ' END, indrelid::regclass))),
      'options', (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(reloptions)))
  END,
  CASE WHEN relkind IN ('r', 'p', 'v', 'm') THEN (
    SELECT jsonb_agg(jsonb_build_object('number', a.attnum, 'name', a.attname, 'facts', jsonb_build_object(
      'type', format_type(a.atttypid, a.atttypmod), 'typeId', concat_ws(' ', a.atttypid, a.atttypmod, a.attcollation),
      'collation', CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
      'notNull', nullif(a.attnotnull, false)::text,
      'notNullName', CASE WHEN a.attnotnull THEN
        (SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND conkey[1] = a.attnum) END,
      'default', pg_get_expr(adbin, adrelid), 'defaultId', d.oid::text,
      'generated', CASE a.attgenerated WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' END,
      'storage', CASE WHEN a.attstorage <> t.typstorage THEN
        CASE a.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END,
      'inherited', nullif(a.attinhcount > 0, false)::text, 'local', nullif(a.attislocal, false)::text,
      'missing', CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END,
      'comment', col_description(c.oid, a.attnum))) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON adrelid = c.oid AND adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) END
FROM pg_class c
LEFT JOIN pg_index ON indexrelid = c.oid
LEFT JOIN LATERAL (
  SELECT attrelid, attnum, attname, attidentity, deptype
  FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
  WHERE c.relkind = 'S' AND classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = classid AND deptype IN ('a', 'i')
  LIMIT 1) owning ON true
WHERE c.oid = wanted_oid AND relkind IN ('r', 'p', 'v', 'm', 'S', 'i', 'I') AND relpersistence <> 't'
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = c.oid AND contype IN ('p', 'u', 'x'))) o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_constraint' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_constraint', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_constraint')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_constraint'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT 'CONSTRAINT', relnamespace, conname, conrelid, relowner,
  jsonb_build_object('type', contype::text, 'definition', pg_get_constraintdef(k.oid),
    'validated', nullif(convalidated, false)::text,
    'deferral', CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' WHEN condeferrable THEN 'DEFERRABLE INITIALLY IMMEDIATE' END,
    'indexId', CASE WHEN contype <> 'f' THEN nullif(conindid, 0)::text END,
    'parentId', nullif(conparentid, 0)::text, 'inherited', nullif(conparentid <> 0 OR NOT conislocal, false)::text),
  NULL::jsonb
FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
WHERE k.oid = wanted_oid AND contype IN ('p', 'u', 'x', 'f', 'c') AND relkind IN ('r', 'p') AND relpersistence <> 't') o(kind, namespace, name, table_oid, owner, facts, members));
  ELSIF wanted_catalog = 'pg_trigger' THEN
    described := (SELECT jsonb_strip_nulls(jsonb_build_object(
  'version', 1, 'kind', o.kind, 'id', jsonb_build_object('catalog', 'pg_trigger', 'oid', wanted_oid::int8),
  'name', jsonb_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = o.namespace), 'name', o.name),
  'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = o.table_oid),
  'tableOid', coalesce(o.table_oid::int8, 0), 'owner', pg_get_userbyid(o.owner),
  'facts', o.facts || jsonb_build_object('comment', obj_description(wanted_oid, 'pg_trigger')),
  'members', coalesce(o.members, '[]'),
  'lineage', coalesce((
    SELECT jsonb_agg((SELECT jsonb_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relid) ORDER BY level)
    FROM (SELECT coalesce(o.table_oid, CASE WHEN o.kind IN ('TABLE', 'VIEW') THEN wanted_oid END)) own(relation),
      LATERAL (SELECT relation, 1 WHERE relation IS NOT NULL
        UNION ALL SELECT * FROM pg_partition_ancestors(relation) WITH ORDINALITY up(relid, level) WHERE level > 1) up(relid, level)), '[]'),
  'parents', coalesce((
    SELECT jsonb_agg(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', c.oid::int8),
      'name', jsonb_build_object('schema', nspname, 'name', relname), 'relation', true) ORDER BY inhseqno)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace
    WHERE o.kind = 'TABLE' AND inhrelid = wanted_oid), '[]'),
  'needs', coalesce((
    SELECT jsonb_agg(DISTINCT CASE WHEN extension.oid IS NOT NULL
      THEN jsonb_build_object('id', jsonb_build_object('catalog', 'pg_extension', 'oid', extension.oid::int8),
        'name', jsonb_build_object('schema', '', 'name', ''), 'relation', false)
      ELSE jsonb_build_object('id', jsonb_build_object('catalog', needed.catalog::regclass::text, 'oid', needed.oid::int8),
        'name', jsonb_build_object('schema', address.object_names[1], 'name', coalesce(named.typname, address.object_names[2])),
        'relation', coalesce(relation.relkind <> 'S', false),
        'table', (SELECT jsonb_build_object('schema', nspname, 'name', relname)
          FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_namespace n ON n.oid = relnamespace
          WHERE relation.relkind = 'S' AND classid = needed.catalog AND objid = needed.oid AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1))
        || CASE WHEN named.oid IS NULL THEN '{}' ELSE jsonb_build_object('name', jsonb_build_object(
          'schema', (SELECT nspname FROM pg_namespace WHERE oid = named.typnamespace), 'name', named.typname)) END END)
    FROM (
      SELECT 'pg_trigger'::regclass::oid, wanted_oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE o.kind = 'TABLE' AND adrelid = wanted_oid
      UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE o.kind = 'VIEW' AND ev_class = wanted_oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE o.kind = 'DOMAIN' AND contypid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE o.kind = 'COMPOSITE' AND oid = wanted_oid
      UNION ALL SELECT 'pg_class'::regclass, (o.facts ->> 'indexId')::oid WHERE o.facts ->> 'indexId' IS NOT NULL) part(catalog, oid)
    CROSS JOIN LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE classid = part.catalog AND objid = part.oid AND refobjid >= 16384
        AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_proc'::regclass, 'pg_collation'::regclass, 'pg_opclass'::regclass, 'pg_operator'::regclass)
      OFFSET 0) direct
    LEFT JOIN LATERAL (
      SELECT e.oid, (SELECT oid FROM pg_class WHERE oid = e.typrelid AND relkind <> 'c') AS table_oid
      FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typtype = 'b' THEN t.typelem ELSE t.oid END
      WHERE direct.refclassid = 'pg_type'::regclass AND t.oid = direct.refobjid OFFSET 0) element ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN element.table_oid IS NULL THEN direct.refclassid ELSE 'pg_class'::regclass::oid END,
      coalesce(element.table_oid, element.oid, direct.refobjid)) needed(catalog, oid)
    LEFT JOIN LATERAL (SELECT oid, typname, typnamespace FROM pg_type WHERE needed.catalog = 'pg_type'::regclass AND oid = needed.oid OFFSET 0) named ON true
    LEFT JOIN LATERAL (SELECT relkind FROM pg_class WHERE needed.catalog = 'pg_class'::regclass AND oid = needed.oid OFFSET 0) relation ON true
    LEFT JOIN LATERAL (SELECT refobjid AS oid FROM pg_depend WHERE classid = needed.catalog AND objid = needed.oid AND deptype = 'e' OFFSET 0) extension ON true
    CROSS JOIN LATERAL pg_identify_object_as_address(needed.catalog, needed.oid, 0) address
    WHERE needed.oid <> wanted_oid AND coalesce(relation.relkind NOT IN ('i', 'I', 'c'), true)
      AND (extension.oid IS NOT NULL OR needed.catalog NOT IN ('pg_opclass'::regclass, 'pg_operator'::regclass))), '[]')))
FROM (SELECT 'TRIGGER', relnamespace, tgname, tgrelid, relowner,
  jsonb_build_object('definition', pg_get_triggerdef(t.oid),
    'definitionId', concat_ws(' ', tgfoid, tgtype, tgattr, tgargs, hashtextextended(tgqual::text COLLATE "C", 0)),
    'enabled', CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' END,
    'inherited', nullif(tgparentid <> 0, false)::text),
  NULL::jsonb
FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
WHERE t.oid = wanted_oid AND NOT tgisinternal AND relpersistence <> 't') o(kind, namespace, name, table_oid, owner, facts, members));
  END IF;
  its_table := CASE WHEN described ->> 'tableOid' <> '0' THEN (described ->> 'tableOid')::oid WHEN wanted_catalog = 'pg_class' THEN wanted_oid END;
  IF described #>> '{name,schema}' ~ '^(pg_|information_schema$)' OR described #>> '{name,schema}' = 'pgtrail'
    OR EXISTS (SELECT FROM pg_class WHERE oid = its_table AND relpersistence <> 'p')
    OR EXISTS (SELECT FROM pg_depend WHERE classid = wanted_catalog::regclass AND objid = wanted_oid AND deptype = 'e')
    OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = its_table AND deptype = 'e') THEN
    RETURN NULL;
  END IF;
  RETURN described;
END $$;

CREATE FUNCTION "pgtrail".ddl_refresh(catalogs text[], objects oid[], forced oid[]) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  changes jsonb;
BEGIN
  WITH seen AS MATERIALIZED (
    SELECT w.catalog, w.object, "pgtrail".ddl_describe(w.catalog, w.object) AS after,
      (SELECT description FROM "pgtrail".ddl_objects o WHERE o.catalog = w.catalog AND o.object = w.object) AS before
    FROM (SELECT DISTINCT * FROM unnest(catalogs, objects)) w(catalog, object)),
  changed AS (SELECT * FROM seen WHERE before IS DISTINCT FROM after),
  gone AS (
    DELETE FROM "pgtrail".ddl_objects o
    WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM "pgtrail".ddl_objects o WHERE o.catalog = c.catalog AND o.object = c.object) FROM changed c WHERE after IS NULL))),
  stored AS (
    INSERT INTO "pgtrail".ddl_objects (catalog, object, table_oid, parent_oid, description)
    SELECT catalog, object, (after ->> 'tableOid')::oid, coalesce((after #>> '{parents,0,id,oid}')::oid, 0), after FROM changed WHERE after IS NOT NULL
    ON CONFLICT (catalog, object) DO UPDATE SET table_oid = excluded.table_oid, parent_oid = excluded.parent_oid, description = excluded.description)
  SELECT jsonb_agg(jsonb_build_object('before', before, 'after', after)) INTO changes FROM seen
  WHERE (before IS DISTINCT FROM after OR (after IS NOT NULL AND (object = ANY (forced) OR (after ->> 'tableOid')::oid = ANY (forced))))
    AND NOT (after IS NULL AND EXISTS (SELECT FROM pg_class WHERE oid IN (object, (before ->> 'tableOid')::oid) AND relpersistence = 'u'));
  RETURN coalesce(changes, '[]');
END $$;

CREATE FUNCTION "pgtrail".ddl_reseed() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  batch record;
BEGIN
  DELETE FROM "pgtrail".ddl_objects;
  FOR batch IN
    WITH schemas AS (SELECT oid AS wanted_oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
    direct AS (SELECT 'pg_namespace' AS catalog, wanted_oid FROM schemas UNION SELECT part.* FROM schemas, LATERAL (SELECT classid::regclass::text, objid FROM pg_depend d
WHERE refclassid = 'pg_namespace'::regclass AND refobjid = wanted_oid
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = d.classid AND objid = d.objid AND deptype = 'e')
) part)
    SELECT array_agg(catalog) AS catalogs, array_agg(wanted_oid) AS objects
    FROM (SELECT * FROM direct UNION SELECT part.* FROM direct, LATERAL (SELECT 'pg_class', indexrelid FROM pg_index WHERE indrelid = wanted_oid
UNION ALL SELECT 'pg_constraint', oid FROM pg_constraint WHERE conrelid = wanted_oid
UNION ALL SELECT 'pg_trigger', oid FROM pg_trigger WHERE tgrelid = wanted_oid AND NOT tgisinternal
UNION ALL SELECT 'pg_class', objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
  WHERE refclassid = 'pg_class'::regclass AND refobjid = wanted_oid AND classid = refclassid AND deptype IN ('a', 'i')
) part WHERE direct.catalog = 'pg_class') every
    GROUP BY wanted_oid::int8 / 2000
  LOOP
    PERFORM "pgtrail".ddl_refresh(batch.catalogs, batch.objects, '{}');
  END LOOP;
  INSERT INTO "pgtrail".ddl_objects VALUES ('seeded', '"pgtrail"."ddl_objects"'::regclass, 0, 0, '{}');
END $$;

CREATE FUNCTION "pgtrail".ddl_write(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  written tid;
BEGIN
  INSERT INTO "pgtrail".ddl_log (kind, relation, entry) VALUES (kind, relation, entry) RETURNING ctid INTO written;
  DELETE FROM "pgtrail".ddl_log WHERE ctid = written;
END $$;

CREATE FUNCTION "pgtrail".ddl_takes(capture "pgtrail".ddl_captures, described jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT coalesce(bool_or(name LIKE ANY (capture.included)) AND NOT bool_or(name LIKE ANY (capture.excluded)), false)
    FROM (SELECT (level ->> 'schema') || chr(1) || (level ->> 'name') FROM jsonb_array_elements(described -> 'lineage') level) levels(name));
END $$;

CREATE FUNCTION "pgtrail".ddl_has_identity(relation oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT CASE relreplident WHEN 'f' THEN true WHEN 'd' THEN EXISTS (SELECT FROM pg_index i WHERE indrelid = c.oid AND indisvalid AND indimmediate AND indisprimary
  AND (current_setting('server_version_num')::int >= 180000 OR NOT EXISTS (SELECT FROM pg_attribute
    WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))))
 WHEN 'i' THEN EXISTS (SELECT FROM pg_index i WHERE indrelid = c.oid AND indisvalid AND indimmediate AND indisreplident
  AND (current_setting('server_version_num')::int >= 180000 OR NOT EXISTS (SELECT FROM pg_attribute
    WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))))
 ELSE false END FROM pg_class c WHERE oid = relation);
END $$;

CREATE FUNCTION "pgtrail".ddl_keep_up(capture "pgtrail".ddl_captures, relation oid, before jsonb, after jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  takes boolean := "pgtrail".ddl_takes(capture, after);
  took boolean := "pgtrail".ddl_takes(capture, before);
  publication text := (SELECT pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = relation AND pubname = ANY (capture.own) LIMIT 1);
BEGIN
  IF NOT "pgtrail".ddl_has_identity(relation) AND (CASE WHEN takes AND capture.adds_identity THEN true WHEN publication IS NULL THEN false
      ELSE NOT pg_try_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication)) END) THEN
    EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', relation::regclass);
    UPDATE "pgtrail".ddl_objects SET made_full = true WHERE catalog = 'pg_class' AND object = relation;
  END IF;
  IF publication IS NOT NULL AND NOT "pgtrail".ddl_has_identity(relation) THEN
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
  IF "pgtrail".ddl_has_identity(relation) AND EXISTS (SELECT FROM pg_locks l
      WHERE pid = pg_backend_pid() AND l.relation = ddl_keep_up.relation AND mode = 'AccessExclusiveLock') THEN
    FOREACH publication IN ARRAY capture.own[2:] LOOP
      IF EXISTS (SELECT FROM pg_publication WHERE pubname = publication) AND pg_try_advisory_xact_lock(hashtext('pgtrail'), hashtext(publication)) THEN
        EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', publication, relation::regclass);
        RETURN 'from now on';
      END IF;
    END LOOP;
  END IF;
  RETURN 'no';
END $$;

CREATE FUNCTION "pgtrail".ddl_makes_values(before jsonb, after jsonb, may_have_using boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN may_have_using OR EXISTS (
    SELECT FROM jsonb_array_elements(after -> 'members') new
    LEFT JOIN jsonb_array_elements(before -> 'members') old ON old -> 'number' = new -> 'number',
    LATERAL (SELECT ARRAY[split_part(old #>> '{facts,typeId}', ' ', 1), split_part(new #>> '{facts,typeId}', ' ', 1)]::oid[]::regtype[]) pair(types)
    WHERE new #> '{facts,generated}' IS NULL AND (old IS NULL OR (old #> '{facts,typeId}' <> new #> '{facts,typeId}'
      AND NOT (types <@ '{int2,int4,int8,numeric,float4,float8}' OR types <@ '{text,varchar,bpchar}'))));
END $$;

CREATE FUNCTION "pgtrail".ddl_capture(tag text) RETURNS TABLE (imaged oid, columns text[], most_bytes bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
  capture "pgtrail".ddl_captures;
  gets text;
  whole text[];
  partial text[];
  makes_values boolean;
BEGIN
  SELECT array_agg(classid::regclass::text) FILTER (WHERE classid <> 0), array_agg(objid) FILTER (WHERE classid <> 0),
    array_agg(DISTINCT lower(object_type) || coalesce(' ' || object_identity, ''))
  INTO catalogs, objects, named FROM pg_event_trigger_ddl_commands()
  WHERE NOT in_extension AND coalesce(schema_name, '') NOT IN ('pg_temp', 'pgtrail') AND coalesce(object_identity, '') !~ '(^| )(pg_temp\.|pgtrail)';
  IF named IS NULL AND dropped IS NULL THEN
    RETURN;
  END IF;
  PERFORM set_config('pgtrail.dropped', '', true);
  catalogs := catalogs || ARRAY(SELECT split_part(hint, ' ', 1) FROM unnest(dropped) hint);
  objects := objects || ARRAY(SELECT split_part(hint, ' ', 2)::oid FROM unnest(dropped) hint);

  IF tag = 'DROP INDEX' AND EXISTS (SELECT FROM unnest(objects) hinted WHERE NOT EXISTS (SELECT FROM "pgtrail".ddl_objects WHERE catalog = 'pg_class' AND object = hinted)) THEN
    SELECT catalogs || array_agg(catalog), objects || array_agg(object) INTO catalogs, objects FROM "pgtrail".ddl_objects
    WHERE catalog = 'pg_class' AND table_oid <> 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = object);
  END IF;
  IF tag = 'ALTER SCHEMA' THEN
    PERFORM "pgtrail".ddl_refresh(array_agg(o.catalog), array_agg(o.object), '{}') FROM "pgtrail".ddl_objects o, "pgtrail".ddl_objects s
    WHERE s.catalog = 'pg_namespace' AND s.object = ANY (objects) AND o.catalog <> s.catalog AND o.description #> '{name,schema}' = s.description #> '{name,schema}';
  END IF;

  WITH RECURSIVE tree(relation) AS (
    SELECT coalesce((SELECT indrelid FROM pg_index WHERE w.catalog = 'pg_class' AND indexrelid = w.object),
      (SELECT nullif(conrelid, 0) FROM pg_constraint WHERE w.catalog = 'pg_constraint' AND oid = w.object),
      (SELECT nullif(table_oid, 0) FROM "pgtrail".ddl_objects o WHERE o.catalog = w.catalog AND o.object = w.object AND description ->> 'kind' <> 'SEQUENCE'),
      CASE WHEN w.catalog = 'pg_class' THEN w.object END)
    FROM unnest(catalogs, objects) w(catalog, object)
    UNION
    SELECT below.* FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = relation
      UNION ALL SELECT object FROM "pgtrail".ddl_objects WHERE parent_oid = relation) below)
  SELECT ARRAY(SELECT relation FROM tree WHERE relation IS NOT NULL) INTO tables;
  SELECT catalogs || array_agg(more.catalog), objects || array_agg(more.object) INTO catalogs, objects FROM (
    SELECT part.* FROM unnest(tables) wanted(wanted_oid), LATERAL (
      SELECT 'pg_class', wanted_oid
      UNION ALL SELECT 'pg_type', reltype FROM pg_class WHERE oid = wanted_oid AND relkind = 'c'
      UNION ALL SELECT catalog, object FROM "pgtrail".ddl_objects WHERE table_oid = wanted_oid
      UNION ALL SELECT 'pg_class', indexrelid FROM pg_index WHERE indrelid = wanted_oid
UNION ALL SELECT 'pg_constraint', oid FROM pg_constraint WHERE conrelid = wanted_oid
UNION ALL SELECT 'pg_trigger', oid FROM pg_trigger WHERE tgrelid = wanted_oid AND NOT tgisinternal
UNION ALL SELECT 'pg_class', objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
  WHERE refclassid = 'pg_class'::regclass AND refobjid = wanted_oid AND classid = refclassid AND deptype IN ('a', 'i')
) part
    UNION ALL
    SELECT 'pg_type', (SELECT contypid FROM pg_constraint WHERE oid = w.object) FROM unnest(catalogs, objects) w(catalog, object) WHERE w.catalog = 'pg_constraint'
  ) more(catalog, object);
  rewritten := ARRAY(SELECT hint::oid FROM unnest(rewrites) hint WHERE hint::oid = ANY (tables));
  IF rewritten <> '{}' THEN
    PERFORM set_config('pgtrail.rewritten', array_to_string(ARRAY(SELECT hint FROM unnest(rewrites) hint WHERE hint::oid <> ALL (rewritten)), ','), true);
  END IF;
  changes := "pgtrail".ddl_refresh(catalogs, objects, rewritten);

  IF changes = '[]' AND (current_setting('pgtrail.inside', true) = 'on' OR current_setting('application_name') LIKE 'pgtrail %') THEN
    RETURN;
  END IF;
  GET DIAGNOSTICS context = PG_CONTEXT;
  PERFORM set_config('pgtrail.inside', 'on', true);
  FOR touched IN
    SELECT c.oid, c.relreplident, o.made_full, o.description AS after,
      coalesce((SELECT change -> 'before' FROM jsonb_array_elements(changes) change WHERE change #> '{after,id}' = o.description -> 'id'), o.description) AS before
    FROM unnest(tables) wanted(relation), LATERAL (SELECT * FROM pg_class WHERE oid = relation AND relkind = 'r' OFFSET 0) c,
      LATERAL (SELECT * FROM "pgtrail".ddl_objects WHERE catalog = 'pg_class' AND object = relation OFFSET 0) o
  LOOP
    IF touched.made_full AND tag = 'ALTER TABLE' AND (touched.relreplident <> 'f' OR (SELECT EXISTS (SELECT FROM pg_index i WHERE indrelid = c.oid AND indisvalid AND indimmediate AND indisprimary
  AND (current_setting('server_version_num')::int >= 180000 OR NOT EXISTS (SELECT FROM pg_attribute
    WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))))
 FROM pg_class c WHERE oid = touched.oid)) THEN
      UPDATE "pgtrail".ddl_objects SET made_full = false WHERE catalog = 'pg_class' AND object = touched.oid;
      IF touched.relreplident = 'f' AND changes <> '[]' THEN
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', touched.oid::regclass);
      END IF;
    END IF;
    makes_values := touched.oid = ANY (rewritten) AND "pgtrail".ddl_makes_values(nullif(touched.before, 'null'), touched.after,
      (current_query() || context) ~* '\musing\M' OR context ~ 'SQL function' OR current_setting('lc_messages') !~* '^(c|posix|en)([._]|$)');
    whole := '{}';
    partial := '{}';
    most_bytes := 0;
    FOR capture IN SELECT * FROM "pgtrail".ddl_captures LOOP
      gets := "pgtrail".ddl_keep_up(capture, touched.oid, nullif(touched.before, 'null'), touched.after);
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
      changes := changes || (SELECT jsonb_agg(jsonb_build_object('before', description, 'after', description)) FROM "pgtrail".ddl_objects
        WHERE (table_oid = touched.oid OR (catalog = 'pg_class' AND object = touched.oid)) AND NOT changes @> jsonb_build_array(jsonb_build_object('after', jsonb_build_object('id', description -> 'id'))));
    END IF;
    IF whole <> '{}' AND pg_relation_size(touched.oid) > 0 THEN
      imaged := touched.oid;
      RETURN NEXT;
    END IF;
  END LOOP;
  PERFORM set_config('pgtrail.inside', '', true);

  PERFORM "pgtrail".ddl_write('ddl', 0, jsonb_build_object('version', 1, 'images', images, 'command', jsonb_build_object(
    'version', 1, 'tag', tag, 'role', coalesce(nullif(current_setting('role'), 'none'), session_user),
    'statement', CASE WHEN changes = '[]' THEN '' ELSE left(current_query(), 4000) END,
    'subjects', coalesce(named[1:20], '{}'), 'changes', changes, 'refills', '[]'::jsonb))::text);
END $$;

CREATE FUNCTION "pgtrail".ddl_send(kind text, relation oid, entry text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  PERFORM FROM pg_event_trigger_ddl_commands() LIMIT 1;
  IF kind IN ('rows', 'end', 'load') THEN
    PERFORM "pgtrail".ddl_write(kind, relation, entry);
  END IF;
END $$;

CREATE FUNCTION "pgtrail".ddl_on_end() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  wanted record;
  image text;
  images text[] := '{}';
  bytes bigint := 0;
BEGIN
  FOR wanted IN SELECT * FROM "pgtrail".ddl_capture(TG_TAG) LOOP
    IF pg_table_size(wanted.imaged) > wanted.most_bytes OR NOT has_table_privilege(wanted.imaged, 'SELECT') OR row_security_active(wanted.imaged) THEN
      PERFORM "pgtrail".ddl_send('load', wanted.imaged, '');
      CONTINUE;
    END IF;
    FOR image IN EXECUTE format('SELECT ROW(%s)::text FROM ONLY %s', (SELECT string_agg(quote_ident(name), ', ') FROM unnest(wanted.columns) name), wanted.imaged::regclass) LOOP
      images := images || image;
      bytes := bytes + octet_length(image);
      IF bytes > 256 * 1024 THEN
        PERFORM "pgtrail".ddl_send('rows', wanted.imaged, array_to_string(images, ''));
        images := '{}';
        bytes := 0;
      END IF;
    END LOOP;
    PERFORM "pgtrail".ddl_send('end', wanted.imaged, array_to_string(images, ''));
    images := '{}';
    bytes := 0;
  END LOOP;
END $$;

CREATE FUNCTION "pgtrail".ddl_on_drop() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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

CREATE FUNCTION "pgtrail".ddl_on_rewrite() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF pg_event_trigger_table_rewrite_reason() & 6 <> 0 THEN
    PERFORM set_config('pgtrail.rewritten', concat_ws(',', nullif(current_setting('pgtrail.rewritten', true), ''), pg_event_trigger_table_rewrite_oid()), true);
  END IF;
END $$;

CREATE FUNCTION "pgtrail".ddl_on_fill() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM "pgtrail".ddl_captures WHERE named <> '{}') THEN
    PERFORM "pgtrail".ddl_write('fill', (SELECT max(oid) FROM pg_class), '');
  END IF;
END $$;

CREATE FUNCTION "pgtrail".ddl_subscribe(capture "pgtrail".ddl_captures) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  IF EXISTS (SELECT FROM unnest(capture.own) name WHERE NOT EXISTS (
      SELECT FROM pg_publication WHERE pubname = name AND pubname LIKE 'pgtrail%' AND pg_has_role(session_user, pubowner, 'MEMBER'))) THEN
    RAISE insufficient_privilege USING MESSAGE = 'the publications belong to another role';
  END IF;
  DELETE FROM "pgtrail".ddl_captures WHERE slot = capture.slot OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  INSERT INTO "pgtrail".ddl_captures SELECT (capture).*;
  IF NOT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = '"pgtrail"."ddl_log"'::regclass AND pubname = capture.own[1]) THEN
    EXECUTE format('ALTER PUBLICATION %I ADD TABLE %s', capture.own[1], '"pgtrail"."ddl_log"');
  END IF;
  IF NOT EXISTS (SELECT FROM "pgtrail".ddl_objects WHERE catalog = 'seeded' AND object = '"pgtrail"."ddl_objects"'::regclass) THEN
    PERFORM "pgtrail".ddl_reseed();
  END IF;
END $$;

CREATE FUNCTION "pgtrail".ddl_unsubscribe(leaving text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET row_security = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  LOCK TABLE "pgtrail".ddl_captures IN SHARE ROW EXCLUSIVE MODE;
  DELETE FROM "pgtrail".ddl_captures WHERE slot = leaving OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = own[1]);
  IF NOT EXISTS (SELECT FROM "pgtrail".ddl_captures) THEN
    DROP EVENT TRIGGER IF EXISTS pgtrail_ddl_end, pgtrail_ddl_drop, pgtrail_ddl_rewrite, pgtrail_ddl_fill;
    EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE pronamespace = '"pgtrail"'::regnamespace AND proname LIKE 'ddl\_%');
    DROP TABLE "pgtrail".ddl_log, "pgtrail".ddl_objects, "pgtrail".ddl_captures;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = '"pgtrail"'::regnamespace) THEN
      DROP SCHEMA "pgtrail";
    END IF;
  END IF;
END $$;

DO $$
DECLARE
  revocation text;
BEGIN
  FOR revocation IN
    SELECT DISTINCT pg_catalog.format('REVOKE ALL ON %s FROM %s', subject, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (SELECT 'TABLE ' || oid::regclass, relacl FROM pg_catalog.pg_class WHERE relnamespace = '"pgtrail"'::regnamespace AND relname LIKE 'ddl\_%'
      UNION ALL SELECT 'FUNCTION ' || oid::regprocedure, coalesce(proacl, pg_catalog.acldefault('f', proowner)) FROM pg_catalog.pg_proc
      WHERE pronamespace = '"pgtrail"'::regnamespace AND proname LIKE 'ddl\_%') ours(subject, acl), pg_catalog.aclexplode(acl)
    WHERE grantee <> grantor
  LOOP
    EXECUTE revocation;
  END LOOP;
END $$;
GRANT USAGE ON SCHEMA "pgtrail" TO PUBLIC;
GRANT EXECUTE ON FUNCTION "pgtrail".ddl_capture, "pgtrail".ddl_send TO PUBLIC;
GRANT SELECT ON "pgtrail".ddl_captures TO PUBLIC;

CREATE EVENT TRIGGER pgtrail_ddl_drop ON sql_drop EXECUTE FUNCTION "pgtrail".ddl_on_drop();
CREATE EVENT TRIGGER pgtrail_ddl_rewrite ON table_rewrite EXECUTE FUNCTION "pgtrail".ddl_on_rewrite();
CREATE EVENT TRIGGER pgtrail_ddl_fill ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS', 'SELECT INTO') EXECUTE FUNCTION "pgtrail".ddl_on_fill();
CREATE EVENT TRIGGER pgtrail_ddl_end ON ddl_command_end EXECUTE FUNCTION "pgtrail".ddl_on_end();
ALTER EVENT TRIGGER pgtrail_ddl_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_fill ENABLE ALWAYS;
ALTER EVENT TRIGGER pgtrail_ddl_end ENABLE ALWAYS;
SELECT "pgtrail".ddl_reseed();
COMMIT;
