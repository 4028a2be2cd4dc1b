package io.pgtrail.schema;

import io.pgtrail.model.RuleDigest;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What the publications send of a table.
 *
 * @param filter their row filters in a form that only serves to compare them; empty if there is
 *     none
 */
public record Published(String filter, boolean updates, boolean deletes, boolean truncates) {
  public static final Published WHOLE = new Published("", true, true, true);

  /**
   * A table that has been dropped since, or that is published through its schema, is listed in no
   * publication. It then counts as sending only what all of them send. The filter is the stored
   * tree, as writing it out as SQL would wait for the table's lock.
   */
  private static final String OF_TABLES =
      """
      SELECT wanted::int8 AS oid,
        coalesce(string_agg(regexp_replace(to_jsonb(r) ->> 'prqual', ':location -?[0-9]+', '', 'g'), '' ORDER BY pubname), '') AS filter,
        coalesce(bool_or(pubupdate) FILTER (WHERE has), bool_and(pubupdate)) AS updates,
        coalesce(bool_or(pubdelete) FILTER (WHERE has), bool_and(pubdelete)) AS deletes,
        coalesce(bool_or(pubtruncate) FILTER (WHERE has), bool_and(pubtruncate)) AS truncates
      FROM unnest(?::oid[]) wanted JOIN pg_publication p ON pubname::text = ANY (?)
      LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = wanted, LATERAL (SELECT puballtables OR prrelid IS NOT NULL) listing(has)
      GROUP BY wanted
      """;

  /** Asks the catalog about the DBA's publications of these names, if there are any. */
  public static Map<Integer, Published> of(
      Connection source, List<String> publications, Collection<Integer> oids) throws SQLException {
    Map<Integer, Published> found = new HashMap<>();
    if (!publications.isEmpty() && !oids.isEmpty()) {
      Sql.RowReader<Published> reader = row -> read(row, row.getString("filter"));
      Object[] wanted = {Sql.oidsParameter(oids), publications.toArray(String[]::new)};
      found.putAll(Sql.map(source, OF_TABLES, row -> Sql.oid(row, "oid"), reader, wanted));
    }
    oids.forEach(oid -> found.putIfAbsent(oid, WHOLE));
    return found;
  }

  public static Published read(ResultSet row, String filter) throws SQLException {
    return new Published(
        filter, row.getBoolean("updates"), row.getBoolean("deletes"), row.getBoolean("truncates"));
  }

  public RuleDigest digest() {
    return RuleDigest.of(
        filter + (updates ? "" : "IGNOREUPDATES") + (deletes ? "" : "IGNOREDELETES"), "");
  }
}
