package io.pgtrail.extract.publication;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.pgtrail.config.TableRule;
import io.pgtrail.mapping.Selection;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.ColumnFacts;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.Types;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.schema.Published;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Works out from the catalog which tables an Extract's stream brings, and with which columns and
 * rows.
 */
public final class CapturedTables {
  /**
   * The query reads pg_publication_tables as JSON, since naming attnames or rowfilter would fail
   * before PostgreSQL 15.
   */
  private static final String COLUMNS =
      """
      WITH published AS (
        SELECT c.oid, bool_or(to_jsonb(t) ->> 'attnames' IS NULL) AS unlisted, bool_or(pubupdate) AS updates, bool_or(pubdelete) AS deletes, bool_or(pubtruncate) AS truncates, jsonb_agg(to_jsonb(t) -> 'attnames') -> 0 AS names,
          CASE WHEN bool_and(to_jsonb(t) ->> 'rowfilter' IS NOT NULL) THEN string_agg('(' || (to_jsonb(t) ->> 'rowfilter') || ')', ' OR ') END AS filter
        FROM pg_publication_tables t JOIN pg_publication USING (pubname) JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
        WHERE pubname::text = ANY (?) GROUP BY c.oid)
      SELECT attrelid, attname, atttypid, atttypmod, filter, coalesce(updates, true) AS updates, coalesce(deletes, true) AS deletes, coalesce(truncates, true) AS truncates,
        relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
          AND CASE relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END) AS is_key
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN published p ON p.oid = attrelid
      WHERE attrelid = ANY (?::oid[]) AND attnum > 0 AND NOT attisdropped
        AND (attgenerated = '' OR (attgenerated = 's' AND current_setting('server_version_num')::int >= 180000))
        AND (coalesce(unlisted, true) OR jsonb_exists(names, attname))
      ORDER BY attrelid, attnum
      """;

  private CapturedTables() {}

  /** The captured tables, and the reasons why others that TABLE matches are not captured. */
  public record Found(List<CapturedTable> tables, List<MissedTables> missed) {}

  /**
   * Finds the captured tables. {@code needsIdentity} is false for a load, which reads no changes
   * and so needs no replica identity.
   */
  public static Found of(
      Connection connection,
      Endpoint endpoint,
      Selection selection,
      List<String> namedPublications,
      boolean needsIdentity)
      throws SQLException {
    TableSurvey survey =
        new TableSurvey(SourceTable.all(connection), selection, endpoint.database(), name -> false);
    List<String> publications = NamedPublications.resolve(connection, endpoint, namedPublications);
    List<SourceTable> tables;
    if (publications.isEmpty()) {
      tables = needsIdentity ? survey.withIdentity(survey.selected()) : survey.selected();
    } else {
      Map<Integer, NamedPublications.Member> members =
          NamedPublications.members(connection, publications);
      tables =
          survey.publishedBy(publications, members).stream()
              .map(table -> requireNonNull(survey.sentAs(table, members)))
              .distinct()
              .toList();
    }
    return new Found(
        describe(connection, tables, publications),
        survey.findings().stream()
            .filter(finding -> finding.fault().code() != Code.TABLE_NOT_CAPTURED)
            .map(finding -> new MissedTables(finding.fault(), finding.tables()))
            .toList());
  }

  /**
   * Returns the tables that are in no publication whose name matches the pattern, and whose changes
   * are therefore not captured yet.
   */
  public static List<TableName> unpublished(
      Connection connection, List<CapturedTable> tables, String publications) throws SQLException {
    Set<Integer> members =
        Set.copyOf(
            Sql.query(
                connection,
                "SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname ~ ?",
                row -> Sql.oid(row, "prrelid"),
                publications));
    return tables.stream()
        .map(CapturedTable::table)
        .filter(table -> !members.contains(table.oid()))
        .map(SourceTable::name)
        .toList();
  }

  /**
   * Returns the faults of TABLE's clauses against the current catalog. {@code withGaps} adds those
   * that would show only at an update or a delete.
   */
  public static List<Fault> ruleFaults(
      Connection connection,
      Endpoint endpoint,
      Selection selection,
      List<String> namedPublications,
      boolean withGaps)
      throws SQLException {
    List<Fault> faults = new ArrayList<>();
    if (selection.rules().stream().anyMatch(rule -> !rule.rows().isEmpty())) {
      for (CapturedTable table :
          of(connection, endpoint, selection, namedPublications, true).tables()) {
        for (TableRule rule : selection.rulesFor(table.definition().lineage())) {
          try {
            if (rule.equals(selection.forTrailOf(rule).ruleFor(table.definition().lineage()))) {
              Collection<Fault> gaps = Transform.of(table.definition(), rule).gaps();
              faults.addAll(
                  withGaps && (table.published().updates() || table.published().deletes())
                      ? gaps
                      : List.of());
            }
          } catch (Fault fault) {
            faults.add(fault);
          }
        }
      }
    }
    return faults;
  }

  /** A row of {@link #COLUMNS}: a column, with what the publications send of its table. */
  private record ColumnRow(
      int table, Column column, @Nullable String filter, Published published) {}

  private static List<CapturedTable> describe(
      Connection connection, List<SourceTable> tables, List<String> publications)
      throws SQLException {
    Types types = new Types(connection);
    List<Integer> oids = tables.stream().map(SourceTable::oid).toList();
    Map<Integer, ColumnFacts> facts = ColumnFacts.of(connection, oids);
    Map<Integer, Published> asStreamed = Published.of(connection, publications, oids);
    Sql.RowReader<ColumnRow> reader =
        row -> {
          int oid = Sql.oid(row, "attrelid");
          Column column =
              facts
                  .getOrDefault(oid, ColumnFacts.NONE)
                  .complete(
                      row.getString("attname"),
                      row.getBoolean("is_key"),
                      Sql.oid(row, "atttypid"),
                      row.getInt("atttypmod"),
                      types);
          String filter = requireNonNull(asStreamed.get(oid)).filter();
          return new ColumnRow(oid, column, row.getString("filter"), Published.read(row, filter));
        };
    Object[] wanted = {publications.toArray(String[]::new), Sql.oidsParameter(oids)};
    Map<Integer, List<ColumnRow>> byTable =
        Sql.query(connection, COLUMNS, reader, wanted).stream()
            .collect(groupingBy(ColumnRow::table));
    List<CapturedTable> described = new ArrayList<>();
    for (SourceTable table : tables) {
      List<ColumnRow> rows = byTable.getOrDefault(table.oid(), List.of());
      List<Column> columns = rows.stream().map(ColumnRow::column).toList();
      RuleDigest rules = requireNonNull(asStreamed.get(table.oid())).digest();
      TableDefinition definition =
          new TableDefinition(
              table.oid(), table.name(), table.ancestors(), table.identity(), columns, rules);
      described.add(
          rows.isEmpty()
              ? new CapturedTable(table, definition, null, Published.WHOLE)
              : new CapturedTable(
                  table, definition, rows.get(0).filter(), rows.get(0).published()));
    }
    return described;
  }
}
