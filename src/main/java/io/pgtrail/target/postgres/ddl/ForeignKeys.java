package io.pgtrail.target.postgres.ddl;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Adds foreign keys while their tables may lack rows, and validates each once they have them all.
 * Those that wait are in their table's record, which commits with the key.
 */
public final class ForeignKeys {
  private static final String UNVALIDATED =
      """
      SELECT k.oid, conname, own_schema.nspname, own.relname, other_schema.nspname, other.relname FROM pg_constraint k
      JOIN pg_class own ON own.oid = conrelid JOIN pg_namespace own_schema ON own_schema.oid = own.relnamespace
      JOIN pg_class other ON other.oid = confrelid JOIN pg_namespace other_schema ON other_schema.oid = other.relnamespace
      WHERE k.oid = ANY (?::oid[]) AND NOT convalidated
      """;

  private record Key(long oid, String name, TableName table, TableName referenced) {}

  private final ApplySession session;
  private final Connection connection;
  private final StateTable records;
  private final Notices notices;
  private long versionWithoutKeys = -1;

  public ForeignKeys(ApplySession session, StateTable records, Notices notices) {
    this.session = session;
    this.connection = session.connection();
    this.records = records;
    this.notices = notices;
  }

  /**
   * Returns the statements that add a key at this commit, or none if a load has to add it later.
   * {@code refilling} are the tables whose rows are yet to come.
   */
  List<String> adding(
      DbObject key, Stream<TableName> referenced, Lsn commit, Set<TableName> refilling)
      throws SQLException {
    List<String> plain = Creation.of(key);
    Catalog catalog = new Catalog(connection);
    List<TableName> parents = referenced.toList();
    // Until CREATETABLES has finished a table, it may lack the unique index that the key needs.
    if (catalog.withPartitions(parents).stream()
        .anyMatch(table -> records.states().get(table).isUnfinished())) {
      return leaveToLoad(key, catalog);
    }
    List<TableName> named =
        Stream.concat(Stream.of(key.requireTable()), parents.stream()).distinct().toList();
    Set<TableName> all = catalog.withPartitions(named);
    boolean areComplete = areComplete(all, commit);
    if (areComplete && Collections.disjoint(all, refilling)) {
      return plain;
    }
    Map<TableName, TableDescription> found = catalog.tables(named);
    if (found.size() == named.size()
        && !requireNonNull(found.get(key.requireTable())).partitioned()) {
      return !key.is(Fact.VALIDATED)
          ? plain
          : Creation.of(key.with(Fact.DEFINITION, key.definition() + " NOT VALID"));
    }
    return areComplete ? plain : leaveToLoad(key, catalog);
  }

  private List<String> leaveToLoad(DbObject key, Catalog catalog) throws SQLException {
    List<TableName> tree = List.copyOf(catalog.withPartitions(List.of(key.requireTable())));
    List<TableName> loaded =
        catalog.tables(tree).values().stream()
            .filter(table -> !table.partitioned() || records.states().has(table.name()))
            .map(TableDescription::name)
            .toList();
    if (loaded.isEmpty()) {
      // No load comes for a table without partitions, which has no rows that could break the key.
      return Creation.of(key);
    }
    records.update(loaded, record -> record.awaiting(TableRecord.Creating.TABLES));
    notices.tell(
        Code.LEFT_OUT,
        "The foreign key "
            + key
            + " cannot be made while a table of it needs a load. That load makes it.");
    return List.of();
  }

  /** Returns a key of the target's as it will be, if it only waits to be validated. */
  DbObject asIntended(DbObject key) {
    boolean waits =
        records.states().get(key.requireTable()).unvalidatedKeys().contains(key.id().oid());
    return waits
        ? key.with(Fact.VALIDATED, "true")
            .with(Fact.DEFINITION, key.definition().replaceFirst(" NOT VALID$", ""))
        : key;
  }

  /** Records a key that {@link #adding} has left NOT VALID, so that it is validated later. */
  void added(DbObject key) throws SQLException {
    DbObject made = key.is(Fact.VALIDATED) ? new Descriptions(connection).counterpart(key) : null;
    if (made != null && !made.is(Fact.VALIDATED)) {
      records.update(
          key.requireTable(),
          record ->
              record.withUnvalidatedKeys(
                  Stream.concat(record.unvalidatedKeys().stream(), Stream.of(made.id().oid()))
                      .toList()));
    }
  }

  /**
   * Validates the waiting keys. The target must have all commits before {@code lsn}, and no part of
   * a later one, or a key could fail that holds on the source.
   */
  public void validate(Lsn lsn) throws SQLException {
    TableStates states = records.states();
    if (areAllValidated()) {
      return;
    }
    List<TableRecord> waiting =
        states.all().stream().filter(record -> !record.unvalidatedKeys().isEmpty()).toList();
    versionWithoutKeys = waiting.isEmpty() ? states.version() : -1;
    for (TableRecord record : waiting) {
      if (record.isCompleteAt(lsn)) {
        List<Long> left = new ArrayList<>();
        for (Key key : unvalidated(record)) {
          if (areComplete(new Catalog(connection).withPartitions(List.of(key.referenced())), lsn)) {
            validate(key);
          } else {
            left.add(key.oid());
          }
        }
        if (left.size() < record.unvalidatedKeys().size()) {
          records.update(record.target(), stored -> stored.withUnvalidatedKeys(left));
        }
      }
    }
  }

  /** Whether {@link #validate} is known to have nothing to do. */
  public boolean areAllValidated() {
    return versionWithoutKeys == records.states().version();
  }

  private List<Key> unvalidated(TableRecord record) throws SQLException {
    return Sql.query(
        connection,
        UNVALIDATED,
        row ->
            new Key(
                row.getLong(1),
                row.getString(2),
                new TableName(row.getString(3), row.getString(4)),
                new TableName(row.getString(5), row.getString(6))),
        (Object) record.unvalidatedKeys().stream().mapToLong(Long::longValue).toArray());
  }

  private boolean areComplete(Set<TableName> tables, Lsn lsn) {
    return tables.stream().allMatch(table -> records.states().get(table).isCompleteAt(lsn));
  }

  private void validate(Key key) throws SQLException {
    String name = Identifiers.quote(key.name());
    String statement = "ALTER TABLE " + key.table().sql() + " VALIDATE CONSTRAINT " + name;
    try {
      session.runGuarded(() -> session.runOn(List.of(key.table(), key.referenced()), statement));
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      notices.tell(
          Code.DDL_NOT_REPLICATED,
          "A foreign key of %s stays NOT VALID: %s. Run VERIFY with REPAIR, and then on the target: %s;"
              .formatted(key.table(), SqlFaults.message(e), statement));
    }
  }
}
