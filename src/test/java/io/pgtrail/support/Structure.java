package io.pgtrail.support;

import java.util.List;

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

  private Structure() {}

  public static List<String> of(Database database, String schema) {
    return database.query(LINES.formatted(schema)).lines().toList();
  }
}
