-- Describes, by the rules of describe.sql, the objects whose "definition" is all the SQL that creates them.
-- What ALTER can add, change or remove is a member, with one statement that makes it so and one that removes it.
-- A member gets another number whenever it changes.

-- @aggregate
-- The definition of the aggregate "p" of pg_proc.
SELECT format('CREATE OR REPLACE AGGREGATE %s.%I(%s) (%s)', pronamespace::regnamespace, proname,
  coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'), concat_ws(', ',
    'SFUNC = ' || aggtransfn, 'STYPE = ' || format_type(aggtranstype, NULL), 'SSPACE = ' || nullif(aggtransspace, 0),
    'INITCOND = ' || quote_literal(agginitval), 'FINALFUNC = ' || nullif(aggfinalfn, 0)::regproc, CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
    'FINALFUNC_MODIFY = ' || CASE aggfinalmodify WHEN 'r' THEN 'READ_ONLY' WHEN 's' THEN 'SHAREABLE' ELSE 'READ_WRITE' END,
    'COMBINEFUNC = ' || nullif(aggcombinefn, 0)::regproc,
    'SERIALFUNC = ' || nullif(aggserialfn, 0)::regproc, 'DESERIALFUNC = ' || nullif(aggdeserialfn, 0)::regproc,
    'MSFUNC = ' || nullif(aggmtransfn, 0)::regproc, 'MINVFUNC = ' || nullif(aggminvtransfn, 0)::regproc,
    'MSTYPE = ' || format_type(nullif(aggmtranstype, 0), NULL), 'MSSPACE = ' || nullif(aggmtransspace, 0),
    'MINITCOND = ' || quote_literal(aggminitval), 'MFINALFUNC = ' || nullif(aggmfinalfn, 0)::regproc, CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
    'MFINALFUNC_MODIFY = ' || CASE aggmfinalmodify WHEN 'r' THEN 'READ_ONLY' WHEN 's' THEN 'SHAREABLE' ELSE 'READ_WRITE' END,
    'SORTOP = OPERATOR(' || nullif(aggsortop, 0)::regoper || ')', CASE aggkind WHEN 'h' THEN 'HYPOTHETICAL' END,
    'PARALLEL = ' || CASE proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' END))
FROM pg_aggregate WHERE aggfnoid = p.oid ORDER BY xmax <> '0' LIMIT 1

-- @pg_operator
-- A shell, which only stands for another operator's commutator or negator, has no function.
SELECT 'OPERATOR', oprnamespace, oprname, NULL::oid, oprowner,
  jsonb_build_object('arguments', arguments, 'definition', format('CREATE OPERATOR %s.%s (%s)', oprnamespace::regnamespace, oprname,
    concat_ws(', ', 'FUNCTION = ' || oprcode, 'LEFTARG = ' || format_type(nullif(oprleft, 0), NULL), 'RIGHTARG = ' || format_type(oprright, NULL),
      'RESTRICT = ' || nullif(oprrest, 0)::regproc, 'JOIN = ' || nullif(oprjoin, 0)::regproc, commutator, negator, joins))),
  jsonb_build_array(jsonb_build_object('number', hashtext(concat_ws(' ', oprrest::oid, oprjoin::oid, oprcom, oprnegate, oprcanhash, oprcanmerge)), 'name', 'SET',
    'facts', jsonb_build_object('definition', format('ALTER OPERATOR %s.%s (%s) SET (%s)', oprnamespace::regnamespace, oprname, arguments, concat_ws(', ',
      'RESTRICT = ' || coalesce(nullif(oprrest, 0)::regproc::text, 'NONE'), 'JOIN = ' || coalesce(nullif(oprjoin, 0)::regproc::text, 'NONE'),
      CASE WHEN current_setting('server_version_num')::int >= 170000 THEN nullif(concat_ws(', ',
        -- ALTER refuses to name a shell.
        (SELECT commutator FROM pg_operator other WHERE other.oid = o.oprcom AND other.oprcode <> 0 LIMIT 1),
        (SELECT negator FROM pg_operator other WHERE other.oid = o.oprnegate AND other.oprcode <> 0 LIMIT 1), joins), '') END)))))
FROM pg_operator o, LATERAL (SELECT coalesce(format_type(nullif(oprleft, 0), NULL), 'NONE') || ', ' || format_type(oprright, NULL),
  'COMMUTATOR = OPERATOR(' || nullif(oprcom, 0)::regoper || ')', 'NEGATOR = OPERATOR(' || nullif(oprnegate, 0)::regoper || ')',
  nullif(concat_ws(', ', CASE WHEN oprcanhash THEN 'HASHES' END, CASE WHEN oprcanmerge THEN 'MERGES' END), '')) parts(arguments, commutator, negator, joins)
WHERE oid = wanted_oid AND oprcode <> 0 ORDER BY o.xmax <> '0'

-- @familyItems
-- The operators and functions that depend on a class or on a family itself; "family" is that family as ALTER names it.
SELECT string_agg(item, ', ' ORDER BY slot) AS list,
  jsonb_agg(jsonb_build_object('number', objid::int8, 'name', objid::text, 'facts', jsonb_build_object(
    'definition', format('ALTER OPERATOR FAMILY %s ADD %s', family, item), 'removal', format('ALTER OPERATOR FAMILY %s DROP %s', family, slot))) ORDER BY slot) AS members
FROM pg_depend, LATERAL (
  SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator) || CASE amoppurpose WHEN 'o' THEN (SELECT format(' FOR ORDER BY %I.%I', object_names[2], object_names[3])
      FROM pg_identify_object_as_address('pg_opfamily'::regclass, amopsortfamily, 0)) ELSE '' END,
    format('OPERATOR %s (%s, %s)', amopstrategy, format_type(amoplefttype, NULL), format_type(amoprighttype, NULL))
  FROM pg_amop WHERE classid = 'pg_amop'::regclass AND oid = objid
  UNION ALL SELECT slot || ' ' || amproc::regprocedure, slot
  FROM pg_amproc, format('FUNCTION %s (%s, %s)', amprocnum, format_type(amproclefttype, NULL), format_type(amprocrighttype, NULL)) slot
  WHERE classid = 'pg_amproc'::regclass AND oid = objid OFFSET 0) items(item, slot)
WHERE refclassid = '@catalog'::regclass AND refobjid = wanted_oid AND deptype <> 'n'

-- @pg_opfamily
SELECT 'OPERATOR_FAMILY', opfnamespace, opfname, NULL::oid, opfowner,
  jsonb_build_object('accessMethod', method,
    'definition', concat('CREATE OPERATOR FAMILY ', family, '; ALTER OPERATOR FAMILY ' || family || ' ADD ' || list)), members
FROM pg_opfamily f, LATERAL (SELECT quote_ident(amname) FROM pg_am WHERE oid = opfmethod LIMIT 1) am(method),
  format('%s.%I USING %s', opfnamespace::regnamespace, opfname, method) family, LATERAL (@familyItems) items
WHERE f.oid = wanted_oid ORDER BY f.xmax <> '0'

-- @pg_opclass
-- A class needs at least one item, and its own type as STORAGE says nothing.
SELECT 'OPERATOR_CLASS', opcnamespace, opcname, NULL::oid, opcowner,
  jsonb_build_object('accessMethod', method, 'definition', format('CREATE OPERATOR CLASS %s.%I %sFOR TYPE %s USING %s FAMILY %s AS %s',
    opcnamespace::regnamespace, opcname, CASE WHEN opcdefault THEN 'DEFAULT ' END, format_type(opcintype, NULL), method, family_name,
    concat_ws(', ', list, 'STORAGE ' || format_type(CASE WHEN opckeytype <> 0 THEN opckeytype WHEN list IS NULL THEN opcintype END, NULL)))), members
FROM pg_opclass c, LATERAL (SELECT quote_ident(amname) FROM pg_am WHERE oid = opcmethod LIMIT 1) am(method),
  LATERAL (SELECT format('%I.%I', object_names[2], object_names[3]) FROM pg_identify_object_as_address('pg_opfamily'::regclass, opcfamily, 0)) named(family_name),
  format('%s USING %s', family_name, method) family, LATERAL (@familyItems) items
WHERE c.oid = wanted_oid ORDER BY c.xmax <> '0'

-- @pg_cast
-- A range type makes the cast to its multirange itself.
SELECT 'CAST', NULL::oid, 'cast'::name, NULL::oid, NULL::oid,
  jsonb_build_object('arguments', types, 'definition', format('CREATE CAST (%s) %s%s', types,
    CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
    CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)), NULL::jsonb
FROM pg_cast c, format('%s AS %s', format_type(castsource, NULL), format_type(casttarget, NULL)) types
WHERE oid = wanted_oid AND NOT EXISTS (SELECT FROM pg_range WHERE rngtypid = castsource AND rngmultitypid = casttarget) ORDER BY c.xmax <> '0'

-- @pg_conversion
SELECT 'CONVERSION', connamespace, conname, NULL::oid, conowner,
  jsonb_build_object('definition', format('CREATE %sCONVERSION %s.%I FOR %L TO %L FROM %s', CASE WHEN condefault THEN 'DEFAULT ' END,
    connamespace::regnamespace, conname, pg_encoding_to_char(conforencoding), pg_encoding_to_char(contoencoding), conproc)), NULL::jsonb
FROM pg_conversion WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_ts_parser
SELECT 'TEXT_SEARCH_PARSER', prsnamespace, prsname, NULL::oid, NULL::oid,
  jsonb_build_object('definition', format('CREATE TEXT SEARCH PARSER %s.%I (START = %s, GETTOKEN = %s, END = %s, LEXTYPES = %s%s)',
    prsnamespace::regnamespace, prsname, prsstart, prstoken, prsend, prslextype, ', HEADLINE = ' || nullif(prsheadline, 0)::regproc)), NULL::jsonb
FROM pg_ts_parser WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_ts_template
SELECT 'TEXT_SEARCH_TEMPLATE', tmplnamespace, tmplname, NULL::oid, NULL::oid,
  jsonb_build_object('definition', format('CREATE TEXT SEARCH TEMPLATE %s.%I (LEXIZE = %s%s)',
    tmplnamespace::regnamespace, tmplname, tmpllexize, ', INIT = ' || nullif(tmplinit, 0)::regproc)), NULL::jsonb
FROM pg_ts_template WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @pg_ts_dict
-- Each member sets all options, since a template may accept some only together.
SELECT 'TEXT_SEARCH_DICTIONARY', dictnamespace, dictname, NULL::oid, dictowner,
  jsonb_build_object('definition', format('CREATE %s (TEMPLATE = %I.%I%s)', subject, object_names[1], object_names[2], ', ' || dictinitoption)),
  (SELECT jsonb_agg(jsonb_build_object('number', hashtext(option[1] || option[2] COLLATE "C"), 'name', option[1], 'facts', jsonb_build_object(
      'definition', format('ALTER %s (%s)', subject, dictinitoption), 'removal', format('ALTER %s (%s)', subject, option[1]))))
    FROM regexp_matches(dictinitoption, '("[^"]+"|\w+) = (E?''(?:[^'']|'''')*''|[^,]+)', 'g') option)
FROM pg_ts_dict d, format('TEXT SEARCH DICTIONARY %s.%I', dictnamespace::regnamespace, dictname) subject,
  pg_identify_object_as_address('pg_ts_template'::regclass, dicttemplate, 0)
WHERE oid = wanted_oid ORDER BY d.xmax <> '0'

-- @pg_ts_config
SELECT 'TEXT_SEARCH_CONFIGURATION', cfgnamespace, cfgname, NULL::oid, cfgowner,
  jsonb_build_object('definition', format('CREATE %s (PARSER = %I.%I)%s', subject, object_names[1], object_names[2], '; ' || statements)), members
FROM pg_ts_config c, format('TEXT SEARCH CONFIGURATION %s.%I', cfgnamespace::regnamespace, cfgname) subject,
  pg_identify_object_as_address('pg_ts_parser'::regclass, cfgparser, 0), LATERAL (
    SELECT string_agg(statement, '; ' ORDER BY tokid), jsonb_agg(jsonb_build_object('number', hashtext(tokid || ' ' || oids), 'name', alias, 'facts',
      jsonb_build_object('definition', statement, 'removal', format('ALTER %s DROP MAPPING IF EXISTS FOR %I', subject, alias))) ORDER BY tokid)
    FROM ts_token_type(cfgparser), LATERAL (
      SELECT format('ALTER %s ALTER MAPPING FOR %I WITH ', subject, alias) || string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno),
        string_agg(mapdict::text, ' ' ORDER BY mapseqno)
      FROM (SELECT DISTINCT ON (mapseqno) * FROM pg_ts_config_map WHERE mapcfg = c.oid AND maptokentype = tokid ORDER BY mapseqno, xmax <> '0') m) mapping(statement, oids)
    WHERE statement IS NOT NULL) mappings(statements, members)
WHERE c.oid = wanted_oid ORDER BY c.xmax <> '0'

-- @pg_statistic_ext
SELECT 'STATISTICS', stxnamespace, stxname, stxrelid, stxowner,
  jsonb_build_object('definition', pg_get_statisticsobjdef(s.oid), 'statistics', nullif(stxstattarget, -1)::text), NULL::jsonb
FROM pg_statistic_ext s LEFT JOIN pg_class c ON c.oid = stxrelid
WHERE s.oid = wanted_oid AND coalesce(relkind <> 'f' AND relpersistence <> 't', true) ORDER BY s.xmax <> '0'

-- @pg_rewrite
SELECT 'RULE', relnamespace, rulename, ev_class, relowner,
  jsonb_build_object('definition', regexp_replace(coalesce(pg_get_ruledef(r.oid), ''), '^CREATE (.*);$', 'CREATE OR REPLACE \1'),
    'definitionId', concat_ws(' ', ev_type, is_instead, hashtextextended(concat(ev_qual, ev_action) COLLATE "C", 0)),
    'enabled', CASE ev_enabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' END), NULL::jsonb
FROM pg_rewrite r LEFT JOIN pg_class c ON c.oid = ev_class
WHERE r.oid = wanted_oid AND rulename <> '_RETURN' AND relpersistence IS DISTINCT FROM 't' ORDER BY r.xmax <> '0'
