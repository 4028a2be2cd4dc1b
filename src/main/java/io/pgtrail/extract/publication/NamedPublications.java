package io.pgtrail.extract.publication;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Publications that a DBA made and publication_names names. They are read, and never altered. */
public final class NamedPublications {
  /**
   * How a table is published.
   *
   * @param listed by its own name, so that it may have joined with rows
   * @param changesRows whether updates or deletes are among what is published
   */
  record Member(boolean listed, boolean changesRows) {}

  private NamedPublications() {}

  /**
   * Returns the names as the catalog spells them. Each is matched as typed, and then in lower case.
   */
  public static List<String> resolve(Connection connection, Endpoint endpoint, List<String> typed)
      throws SQLException {
    List<String> existing =
        Sql.strings(connection, "SELECT pubname FROM pg_publication ORDER BY 1");
    List<String> names = new ArrayList<>();
    for (String name : typed) {
      names.add(
          Stream.of(name, name.toLowerCase(Locale.ROOT))
              .filter(existing::contains)
              .findFirst()
              .orElseThrow(() -> missing(name, existing, endpoint)));
    }
    return names.stream().distinct().toList();
  }

  private static Fault missing(String name, List<String> existing, Endpoint endpoint) {
    List<String> others = existing.stream().filter(other -> !other.startsWith("pgtrail_")).toList();
    List<String> near = Spelling.nearMatches(name, others);
    String some = others.stream().limit(10).collect(joining(", ", "That database has: ", "."));
    String hint =
        !near.isEmpty()
            ? "Near matches: " + String.join(", ", near) + "."
            : others.isEmpty() ? "That database has no publications." : some;
    return new Fault(
        Code.PUBLICATION_MISSING,
        "Publication \"%s\" does not exist in database %s on %s. %s"
            .formatted(name, endpoint.database(), endpoint.hosts(), hint),
        name.contains(";")
            ? "The semicolon belongs outside the quotes: publication_names=\""
                + name.replace(";", "")
                + "\";"
            : "Correct publication_names, and check that the login names the right database. A publication must be created before REGISTER EXTRACT.");
  }

  /**
   * Returns the published tables by the OID under which their changes arrive, which may be a
   * partitioned table's.
   */
  public static Map<Integer, Member> members(Connection connection, List<String> names)
      throws SQLException {
    return Sql.map(
        connection,
        """
        SELECT c.oid, bool_or(r.oid IS NOT NULL) AS listed, bool_or(pubupdate OR pubdelete) AS changes_rows
        FROM pg_publication p JOIN pg_publication_tables t USING (pubname)
        JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
        LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid
        WHERE pubname::text = ANY (?) GROUP BY c.oid
        """,
        row -> Sql.oid(row, "oid"),
        row -> new Member(row.getBoolean("listed"), row.getBoolean("changes_rows")),
        (Object) names.toArray(String[]::new));
  }
}
