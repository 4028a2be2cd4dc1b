-- The words of statements.sql. Each query gives what its word may stand for, as the session sees the catalog, and locks no table.

-- @schemas
SELECT '(SELECT oid FROM pg_namespace WHERE nspname !~ ''^(pg_|information_schema|marker)'')'
-- @schema
SELECT oid::regnamespace FROM pg_namespace WHERE oid IN $schemas
-- @otherSchema
SELECT oid::regnamespace FROM pg_namespace WHERE oid IN $schemas AND nspname <> 'public'
-- @name
SELECT quote_ident(CASE n % 10 WHEN 0 THEN 'Odd one ' ELSE 'n' END || n) FROM generate_series(1, 150) n
-- @n
SELECT generate_series(1, 60)
-- @digit
SELECT generate_series(0, 9)
-- @role
VALUES ('alice'), ('bob'), ('migrator')
-- @newColumn
SELECT quote_ident(unnest('{a,b,c,d,e,f,Order}'::text[]))
-- @type
SELECT unnest('{int,bigint,text,"numeric(12, 1)",varchar(30),float8,int[]}'::text[])
UNION ALL SELECT oid::regtype::text FROM pg_type WHERE typnamespace IN $schemas AND (typtype IN ('e', 'd', 'r') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))
-- @table
SELECT oid::regclass FROM pg_class WHERE relnamespace IN $schemas AND relkind IN ('r', 'p')
-- @keyed
SELECT indrelid::regclass FROM pg_index JOIN pg_class ON oid = indrelid WHERE relnamespace IN $schemas AND indisprimary AND indimmediate AND NOT relhassubclass
-- @unlessVirtual
SELECT '' WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass('$table') AND attgenerated = 'v')
-- @tableName
SELECT quote_ident(relname) FROM pg_class WHERE oid = to_regclass('$table')
-- @tableSchema
SELECT relnamespace::regnamespace FROM pg_class WHERE oid = to_regclass('$table')
-- @parent
SELECT partrelid::regclass FROM pg_partitioned_table
-- @bound
SELECT unnest(CASE partstrat
  WHEN 'h' THEN ARRAY['FOR VALUES WITH (MODULUS 2, REMAINDER ' || $n % 2 || ')']
  WHEN 'l' THEN ARRAY['DEFAULT', format('FOR VALUES IN (%s, %s)', $n, $n + 1)]
  ELSE ARRAY['DEFAULT', format('FOR VALUES FROM (%s) TO (%s)', $n / 20 * 20, $n / 20 * 20 + 20)] END)
FROM pg_partitioned_table WHERE partrelid = to_regclass('$parent')
-- @child
SELECT oid::regclass FROM pg_class JOIN pg_inherits ON inhrelid = oid WHERE relkind IN ('r', 'p')
-- @itsParent
SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = to_regclass('$child')
-- @column
SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = to_regclass('$table') AND attnum > 0 AND NOT attisdropped AND attname <> 'id'
-- @valued
SELECT $q$(SELECT DISTINCT ON (attnum) attnum, quote_ident(attname) AS name, quote_nullable(CASE
    WHEN typtype = 'e' THEN (SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY md5(enumlabel || $n) LIMIT 1)
    WHEN typtype = 'c' THEN (SELECT '(' || string_agg('$n', ',') || ')' FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped)
    WHEN typtype = 'r' THEN '[$n,99)' WHEN typcategory = 'A' THEN ARRAY[$n]::text ELSE '$n' END) AS value
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = to_regclass('$table') AND attnum > 0 AND attgenerated = '') valued$q$
-- @value
SELECT value FROM $valued WHERE name = '$column'
-- @values
SELECT string_agg(value, ', ' ORDER BY attnum) FROM $valued
-- @columns
SELECT string_agg(name, ', ' ORDER BY attnum) FROM $valued
-- @constraint
SELECT quote_ident(conname) FROM pg_constraint WHERE conrelid = to_regclass('$table')
-- @index
SELECT oid::regclass FROM pg_class WHERE relnamespace IN $schemas AND relkind IN ('i', 'I')
-- @indexName
SELECT quote_ident(relname) FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = to_regclass('$table')
-- @trigger
SELECT quote_ident(tgname) FROM pg_trigger WHERE tgrelid = to_regclass('$table') AND NOT tgisinternal
-- @rule
SELECT quote_ident(rulename) FROM pg_rewrite WHERE ev_class = to_regclass('$table')
-- @policy
SELECT quote_ident(polname) FROM pg_policy WHERE polrelid = to_regclass('$table')
-- @view
SELECT oid::regclass FROM pg_class WHERE relnamespace IN $schemas AND relkind IN ('v', 'm')
-- @sequence
SELECT seqrelid::regclass FROM pg_sequence
-- @enum
SELECT DISTINCT enumtypid::regtype FROM pg_enum
-- @label
SELECT quote_literal(enumlabel) FROM pg_enum WHERE enumtypid::regtype::text = '$enum'
-- @domain
SELECT oid::regtype FROM pg_type WHERE typnamespace IN $schemas AND typtype = 'd'
-- @domainCheck
SELECT quote_ident(conname) FROM pg_constraint WHERE contypid::regtype::text = '$domain'
-- @composite
SELECT oid::regclass FROM pg_class WHERE relkind = 'c'
-- @attribute
SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = to_regclass('$composite') AND NOT attisdropped AND attname <> 'id'
-- @collation
SELECT oid::regcollation FROM pg_collation WHERE oid >= 16384
-- @function
SELECT oid::regproc FROM pg_proc WHERE oid >= 16384 AND prokind = 'f' AND proargtypes = '23'
-- @binaryFunction
SELECT oid::regproc FROM pg_proc WHERE oid >= 16384 AND prorettype = 23 AND proargtypes = '23 23'
-- @triggerFunction
SELECT oid::regproc FROM pg_proc WHERE oid >= 16384 AND prorettype = 'trigger'::regtype
-- @operatorClass
SELECT format('%s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass WHERE oid >= 16384
-- @operatorFamily
SELECT format('%s.%I', opfnamespace::regnamespace, opfname) FROM pg_opfamily WHERE oid >= 16384
-- @configuration
SELECT oid::regconfig FROM pg_ts_config WHERE oid >= 16384
-- @dictionary
SELECT oid::regdictionary FROM pg_ts_dict WHERE oid >= 16384
-- @statistics
SELECT format('%s.%I', stxnamespace::regnamespace, stxname) FROM pg_statistic_ext
-- @cast
SELECT format('CAST (%s AS %s)', castsource::regtype, casttarget::regtype) FROM pg_cast WHERE oid >= 16384 AND castmethod = 'i'
-- @objects
SELECT $q$(SELECT upper(replace(replace(type, 'composite ', ''), ' object', '')) AS type, identity
  FROM pg_depend d, pg_identify_object(classid, objid, 0)
  WHERE refclassid = 'pg_namespace'::regclass AND refobjid IN $schemas AND objid >= 16384 AND type NOT IN ('table', 'default acl') AND identity IS NOT NULL) objects$q$
-- @object
SELECT type || ' ' || identity FROM $objects
-- @grantable
SELECT type || ' ' || identity FROM $objects WHERE type IN ('SEQUENCE', 'FUNCTION', 'PROCEDURE', 'TYPE') UNION ALL SELECT 'SCHEMA $schema'
