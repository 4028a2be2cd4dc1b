-- Describes what DDLOPTIONS PRIVILEGES carries, by the rules of describe.sql. An ACL is its items, joined by commas.

-- @pg_policy
SELECT 'POLICY', relnamespace, polname, polrelid, relowner,
  jsonb_build_object('restrictive', nullif(NOT polpermissive, false)::text,
    'command', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    'roles', (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ' ORDER BY place) FROM unnest(polroles) WITH ORDINALITY named(role, place)),
    'definition', concat_ws(' ', 'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
    'definitionId', concat_ws(' ', polroles, hashtextextended(concat(polqual, ' ', polwithcheck) COLLATE "C", 0))),
  NULL::jsonb
FROM pg_policy p LEFT JOIN pg_class c ON c.oid = polrelid
WHERE p.oid = wanted_oid AND relpersistence IS DISTINCT FROM 't'
ORDER BY p.xmax <> '0', c.xmax <> '0'

-- @pg_default_acl
SELECT 'DEFAULT_PRIVILEGES', nullif(defaclnamespace, 0),
  CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS' WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END::name,
  NULL::oid, defaclrole, jsonb_build_object('type', defaclobjtype::text), NULL::jsonb
FROM pg_default_acl WHERE oid = wanted_oid ORDER BY xmax <> '0'

-- @privileges
-- The facts that objects of many kinds have; "o" is the row of a section. What is part of a table has no owner of its own.
jsonb_build_object('owner', CASE WHEN o.kind NOT IN ('EXTENSION', 'INDEX', 'CONSTRAINT', 'TRIGGER', 'RULE', 'POLICY') THEN pg_get_userbyid(o.owner) END)
|| coalesce((
  SELECT jsonb_build_object('rowSecurity', nullif(is_secured, false)::text, 'forceRowSecurity', nullif(is_forced, false)::text,
    -- All privileges on a table include MAINTAIN from version 17 on, and are written so on every version.
    'acl', CASE WHEN current_setting('server_version_num')::int >= 170000 THEN array_to_string(acl, ',')
      ELSE replace(replace(array_to_string(acl, ','), '=arwdDxt/', '=arwdDxtm/'), '=a*r*w*d*D*x*t*/', '=a*r*w*d*D*x*t*m*/') END)
  FROM (
    SELECT xmax, coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)), relrowsecurity, relforcerowsecurity
    FROM pg_class WHERE '@catalog' = 'pg_class' AND oid = wanted_oid AND relkind NOT IN ('i', 'I')
    UNION ALL SELECT xmax, coalesce(proacl, acldefault('f', proowner)), false, false FROM pg_proc WHERE '@catalog' = 'pg_proc' AND oid = wanted_oid
    UNION ALL SELECT xmax, coalesce(typacl, acldefault('T', typowner)), false, false FROM pg_type WHERE '@catalog' = 'pg_type' AND oid = wanted_oid
    UNION ALL SELECT xmax, coalesce(nspacl, acldefault('n', nspowner)), false, false FROM pg_namespace WHERE '@catalog' = 'pg_namespace' AND oid = wanted_oid
    UNION ALL SELECT xmax, defaclacl, false, false FROM pg_default_acl WHERE '@catalog' = 'pg_default_acl' AND oid = wanted_oid
  ) versions(deleter, acl, is_secured, is_forced) ORDER BY deleter <> '0' LIMIT 1), '{}')
