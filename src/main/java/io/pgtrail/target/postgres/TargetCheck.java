package io.pgtrail.target.postgres;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plans each table for CHECK as a Replicat would at its first change, and changes nothing. */
final class TargetCheck {
  static final List<String> PRIVILEGES =
      List.of("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE");

  private static final String WITH_PARTITIONS =
      """
      WITH fed(member) AS (
        SELECT coalesce(related, given) FROM unnest(?::oid[]) given
        LEFT JOIN LATERAL (SELECT relid::oid FROM pg_partition_tree(given) UNION SELECT relid FROM pg_partition_ancestors(given)) tree(related) ON true)
      """;
  private static final String FIRING_TRIGGERS =
      WITH_PARTITIONS
          + """
      SELECT format('%I on %s', tgname, tgrelid::regclass) FROM pg_trigger
      WHERE tgenabled IN ('A', 'R') AND tgrelid IN (TABLE fed) ORDER BY 1
      """;
  private static final String UNFED_CHILDREN =
      WITH_PARTITIONS
          + """
      SELECT format('%s, which refers to %s', conrelid::regclass, confrelid::regclass) FROM pg_constraint
      WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (TABLE fed) AND conrelid NOT IN (TABLE fed) ORDER BY 1
      """;

  private final ApplySession session;
  private final Planner planner;
  private final TableMap map;
  private final Findings findings;
  private final Map<TableName, List<RecordedSource>> feeding = new HashMap<>();
  private final Set<Integer> fed = new LinkedHashSet<>();

  private TargetCheck(ApplySession session, TableMap map, Findings findings) {
    this.session = session;
    this.planner = new Planner(map, session);
    this.map = map;
    this.findings = findings;
  }

  static void run(
      PostgresTarget target,
      TableMap map,
      Collection<TableDefinition> tables,
      @Nullable SourceId source,
      Findings findings)
      throws IOException {
    Endpoint endpoint = target.endpoint();
    GroupName group = target.group().name();
    try {
      ApplySession session = ApplySession.open(endpoint, "check " + group);
      try (Connection connection = session.connection()) {
        CheckpointTable checkpoints = target.checkpoints();
        boolean hasCheckpoints = findings.attempt(() -> checkpoints.require(connection, endpoint));
        String encoding = Sql.string(connection, "SHOW server_encoding");
        if (!Set.of("UTF8", "SQL_ASCII").contains(encoding)) {
          findings.warning(
              Code.SERVER_RISK,
              "The target's encoding is %s. A character that it lacks stops the Replicat."
                  .formatted(encoding),
              "Unless the source has the same, use a UTF8 database.");
        }
        TargetCheck check = new TargetCheck(session, map, findings);
        List<MapRule> rules = target.parameters().maps();
        check.planner.checkNamedTargets(rules, name -> true).forEach(findings::error);
        for (TableDefinition table : tables) {
          findings.attempt(() -> check.table(table));
        }
        check.checkTriggersAndKeys();
        if (hasCheckpoints && source != null) {
          check.requireOnlyFeeder(new Control(connection, checkpoints, source, group).records());
        }
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "check the target");
    }
  }

  private void requireOnlyFeeder(StateTable records) throws SQLException, IOException {
    TableStates states = records.reload();
    feeding.keySet().removeIf(name -> states.get(name).contents() == TableRecord.Contents.OURS);
    findings.attempt(() -> records.feedersOf(feeding.keySet()).requireNoDuplicate(feeding));
  }

  /** Reports the triggers that will fire, and the unmapped tables that refer to mapped ones. */
  private void checkTriggersAndKeys() throws SQLException {
    long[] tables = fed.stream().mapToLong(Sql::oidParameter).toArray();
    for (String trigger : Sql.strings(session.connection(), FIRING_TRIGGERS, tables)) {
      findings.note(
          Code.TABLE_MAPPED, "Trigger " + trigger + " fires for the changes that are applied.");
    }
    for (String child : Sql.strings(session.connection(), UNFED_CHILDREN, tables)) {
      findings.warning(
          Code.TABLE_MAPPED,
          "No MAP feeds %s. An applied delete neither cascades to its rows nor minds them, and a TRUNCATE stops the Replicat."
              .formatted(child),
          "Map it too, or drop that foreign key.");
    }
  }

  private void table(TableDefinition source) throws SQLException {
    List<Planner.Planned> all = planner.plan(source, route -> true);
    if (all.isEmpty()) {
      findings.note(Code.TABLE_MAPPED, "No MAP takes " + source.name() + ".");
    }
    for (Planner.Planned planned : all) {
      TablePlan plan = planned.plan();
      TableName target = plan.target().name();
      fed.add(plan.target().oid());
      feeding
          .computeIfAbsent(target, unused -> new ArrayList<>())
          .add(RecordedSource.of(source, planned.route(), map));
      if (plan.target().unlogged()) {
        findings.warning(unlogged(target));
      }
      planned.transform().gaps().forEach(findings::error);
      Toggles toggles = planned.route().rule().toggles();
      boolean findsRows =
          (toggles.takes(RowChange.Kind.UPDATE) && !toggles.insertsUpdates())
              || (toggles.takes(RowChange.Kind.DELETE) && !toggles.insertsDeletes());
      Fault gap = findsRows ? plan.gap(source) : null;
      if (gap != null) {
        findings.error(gap);
      }
      if (!planned.transform().leftOut().isEmpty()) {
        findings.note(Code.TABLE_MAPPED, planned.describe(source));
      }
      List<String> supplied = Field.columnNames(plan.written());
      List<String> grants =
          new Catalog(session.connection()).missingGrants(target, PRIVILEGES, supplied);
      if (!grants.isEmpty()) {
        Endpoint endpoint = session.endpoint();
        String problem =
            "Role " + endpoint.role() + " may not apply all changes to " + target + ".";
        findings.error(SqlFaults.rightMissing(problem, endpoint, String.join(" ", grants)));
      }
      for (TableDescription.ColumnDescription column : plan.target().columns().values()) {
        if (column.notNull() && !column.hasDefault() && !supplied.contains(column.name())) {
          String name = Identifiers.display(column.name());
          findings.error(
              new Fault(
                  Code.ROW_REFUSED,
                  "Column %s of %s is NOT NULL, and gets no value from %s."
                      .formatted(name, target, source.name()),
                  "Run ALTER TABLE %s ALTER %s SET DEFAULT ...; or DROP NOT NULL."
                      .formatted(target, name)));
        }
      }
      if (findsRows && plan.lookup() != TablePlan.Lookup.UNIQUE_KEY) {
        findings.warning(
            Code.TABLE_MAPPED,
            "Updates and deletes of " + target + " will be slow. " + plan.describeLookup(),
            "If it has a key, run ALTER TABLE " + target + " ADD PRIMARY KEY (...);");
      }
    }
  }

  static Fault unlogged(TableName target) {
    return new Fault(
        Code.TARGET_UNLOGGED,
        "Target table %s is unlogged. A crash of its server empties it, and it then needs a load."
            .formatted(target),
        "Run ALTER TABLE " + target + " SET LOGGED;");
  }
}
