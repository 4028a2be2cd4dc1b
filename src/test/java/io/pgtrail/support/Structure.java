package io.pgtrail.support;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a schema holds, by the server's own functions and none of ours, without the schema's name.
 */
public final class Structure {
  private static final String LINES =
      """
      SELECT replace(replace(line, '%1$s.', ''), 'public.', '') FROM (SELECT set_config('search_path', '', false)) pinned, LATERAL (
        SELECT concat_ws(' ', relname, relkind, reloptions, pg_get_expr(relpartbound, c.oid), pg_get_partkeydef(c.oid), obj_description(c.oid, 'pg_class'),
          (SELECT string_agg(inhparent::regclass::text, ',' ORDER BY inhseqno) FROM pg_inherits WHERE inhrelid = c.oid),
          CASE WHEN relkind IN ('v', 'm') THEN regexp_replace(pg_get_viewdef(c.oid), '\\s+', ' ', 'g') END)
        FROM pg_class c WHERE relnamespace = '%1$s'::regnamespace AND relpersistence = 'p'
        UNION ALL SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, attinhcount,
          attcollation::regcollation, pg_get_expr(adbin, adrelid), col_description(c.oid, attnum))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
        WHERE relnamespace = '%1$s'::regnamespace AND relpersistence = 'p' AND relkind NOT IN ('i', 'I', 'S')
        UNION ALL SELECT concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        WHERE relnamespace = '%1$s'::regnamespace AND relpersistence = 'p'
        UNION ALL SELECT concat_ws(' ', conrelid::regclass, contypid::regtype, conname, pg_get_constraintdef(oid)) FROM pg_constraint
        WHERE connamespace = '%1$s'::regnamespace AND contype <> 'n'
        UNION ALL SELECT concat_ws(' ', sequencename, data_type, start_value, increment_by, max_value, cycle) FROM pg_sequences WHERE schemaname = '%1$s'
        UNION ALL SELECT concat_ws(' ', typname, typtype, typbasetype::regtype, typnotnull, pg_get_expr(typdefaultbin, 0),
          (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
        FROM pg_type t WHERE typnamespace = '%1$s'::regnamespace AND typtype IN ('e', 'd', 'r')
        UNION ALL SELECT regexp_replace(pg_get_functiondef(oid), '\\s+', ' ', 'g') FROM pg_proc WHERE pronamespace = '%1$s'::regnamespace AND prokind IN ('f', 'p')
        UNION ALL SELECT pg_get_triggerdef(t.oid) || tgenabled::text FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid
        WHERE relnamespace = '%1$s'::regnamespace AND NOT tgisinternal) lines(line)
      ORDER BY 1
      """;

  private static final String DETAILS =
      """
      SELECT replace(replace(line, '%1$s.', ''), 'public.', '') FROM (SELECT set_config('search_path', '', false), '%1$s'::regnamespace) pinned(path, wanted), LATERAL (
        SELECT concat_ws(' ', relname, relreplident, reloftype::regtype, (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid), indisclustered, indisreplident)
        FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid WHERE relnamespace = wanted
        UNION ALL SELECT concat_ws(' ', relname, attname, attstorage, attcompression, nullif(attstattarget, -1), attislocal,
          ARRAY(SELECT option FROM unnest(attoptions) option WHERE option ~ '^n_distinct'))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped WHERE relnamespace = wanted
        UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid), conislocal, coninhcount, obj_description(oid, 'pg_constraint'))
        FROM pg_constraint WHERE connamespace = wanted
        UNION ALL SELECT concat_ws(' ', pg_describe_object(classid, objid, objsubid), deptype, pg_describe_object(refclassid, refobjid, refobjsubid))
        FROM pg_depend WHERE objid >= 16384 AND (classid = ANY ('{pg_amop,pg_amproc,pg_cast,pg_opclass}'::regclass[]) OR objid IN (SELECT seqrelid FROM pg_sequence))
          AND refclassid <> 'pg_namespace'::regclass AND pg_describe_object(classid, objid, 0) !~ 'pgtrail'
        UNION ALL SELECT concat_ws(' ', oid::regoperator, oprcode, oprcom::regoperator, oprnegate::regoperator, oprrest, oprjoin, obj_description(oid, 'pg_operator'))
        FROM pg_operator WHERE oprnamespace = wanted
        UNION ALL SELECT concat_ws(' ', oid::regprocedure, aggkind, aggtransfn, aggfinalfn, aggmtransfn, agginitval, proparallel, obj_description(oid, 'pg_proc'))
        FROM pg_aggregate JOIN pg_proc ON oid = aggfnoid WHERE pronamespace = wanted
        UNION ALL SELECT concat_ws(' ', rngtypid::regtype, rngmultitypid::regtype, rngcollation::regcollation, pg_describe_object('pg_opclass'::regclass, rngsubopc, 0))
        FROM pg_range WHERE rngtypid >= 16384
        UNION ALL SELECT concat_ws(' ', collname, collcollate, collctype) FROM pg_collation WHERE collnamespace = wanted
        UNION ALL SELECT concat_ws(' ', dictname, (SELECT array_agg(option ORDER BY option) FROM string_to_table(dictinitoption, ', ') option)) FROM pg_ts_dict WHERE dictnamespace = wanted
        UNION ALL SELECT concat_ws(' ', mapcfg::regconfig, maptokentype, mapseqno, mapdict::regdictionary) FROM pg_ts_config_map WHERE mapcfg >= 16384
        UNION ALL SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
        WHERE refobjid = wanted AND classid = ANY ('{pg_conversion,pg_opfamily,pg_ts_parser,pg_ts_template}'::regclass[])
        UNION ALL SELECT concat_ws(' ', pg_get_statisticsobjdef(oid), nullif(stxstattarget, -1), obj_description(oid, 'pg_statistic_ext')) FROM pg_statistic_ext
        UNION ALL SELECT regexp_replace(pg_get_ruledef(oid), '\\s+', ' ', 'g') || ev_enabled::text FROM pg_rewrite WHERE oid >= 16384 AND rulename <> '_RETURN') lines(line)
      ORDER BY 1
      """;

  private Structure() {}

  /** Adds the settings and the rarer kinds of objects. */
  public static List<String> inDetail(Database database, String schema) {
    return Stream.concat(
            of(database, schema).stream(), database.query(DETAILS.formatted(schema)).lines())
        .toList();
  }

  public static List<String> of(Database database, String schema) {
    return database.query(LINES.formatted(schema)).lines().toList();
  }
}
