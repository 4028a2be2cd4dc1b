package io.pgtrail.mapping;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.function.Failable;

/**
 * Stops a group before a rename, an ATTACH or a DETACH takes a table out from under the clauses
 * that mask or filter it. Statements take tables by name, so a wildcard would otherwise pass the
 * table on whole.
 *
 * <p>The guard keeps, by OID, the names under which a table has had such clauses. Each name is
 * synced to disk before the check that met it returns, so a crash loses none. Any thread may call
 * it.
 */
public final class RenameGuard {
  private static final int VERSION = 1;

  /** The statement that decides what becomes of a table's rows. */
  public record Rule(Location location, TablePattern pattern, RowRules rows) {}

  /** Finds the statements that decide for a table with this lineage. */
  @FunctionalInterface
  public interface Rules {
    List<Rule> of(List<TableName> lineage);
  }

  /** A table had this lineage at {@code since}, and perhaps earlier. */
  public record Entry(int oid, List<TableName> lineage, Lsn since) {}

  /** The stored form of the entries. */
  public record Stored(int version, List<Entry> tables) {}

  private final Path file;
  private final Map<Integer, List<Entry>> entries = new HashMap<>();
  private boolean isSaved = true;

  public RenameGuard(Home home, GroupName group) throws IOException {
    file = home.checkpointFile(group, Groups.RULED_TABLES);
    Stored stored = Json.read(file, Stored.class, VERSION);
    if (stored != null) {
      stored.tables().forEach(this::add);
    }
  }

  private void add(Entry entry) {
    entries.computeIfAbsent(entry.oid(), unused -> new ArrayList<>()).add(entry);
  }

  /** Records and checks a table of the stream, as it was at this commit. */
  public synchronized void admit(int oid, List<TableName> lineage, Lsn commit, Rules rules) {
    note(oid, lineage, commit, rules);
    try {
      require(oid, lineage, commit, rules);
    } catch (Fault fault) {
      // The remedy asks for a statement under this name, which the source may no longer have.
      remember(oid, lineage, commit);
      throw fault;
    } finally {
      save();
    }
  }

  /** Records and checks the tables that a DDL command renames, attaches or detaches. */
  public synchronized void admit(DdlCommand command, Lsn commit, Rules rules) {
    for (DdlCommand.Change change : command.changes()) {
      DbObject before = change.before();
      DbObject after = change.after();
      if (before != null
          && after != null
          && after.kind() == DbObject.Kind.TABLE
          && !before.lineage().equals(after.lineage())) {
        note((int) change.relation(), before.lineage(), commit, rules);
        admit((int) change.relation(), after.lineage(), commit, rules);
      }
    }
  }

  /** Records the tables in the source's catalog, which may be ahead of the stream. */
  public synchronized void survey(List<SourceTable> tables, Lsn walEnd, Rules rules) {
    tables.forEach(table -> note(table.oid(), table.lineage(), walEnd, rules));
    save();
  }

  /** Drops the LSNs of the last source, and its OIDs too unless the new one has them. */
  public synchronized void beginSource(boolean keepsOids) {
    List<Entry> all = entries.values().stream().flatMap(List::stream).toList();
    entries.clear();
    if (keepsOids) {
      all.forEach(entry -> add(new Entry(entry.oid(), entry.lineage(), Lsn.ZERO)));
    }
    isSaved = isSaved && all.isEmpty();
    save();
  }

  /** Returns whether a table had clauses under this name, so that a statement may still name it. */
  public synchronized boolean hasKnown(TableName name) {
    return entries.values().stream()
        .flatMap(List::stream)
        .anyMatch(entry -> entry.lineage().contains(name));
  }

  /** Fails if the table has lost its clauses by the LSN {@code at}. It records nothing. */
  public synchronized void require(int oid, List<TableName> lineage, Lsn at, Rules rules) {
    List<Entry> known = entries.getOrDefault(oid, List.of());
    List<Rule> now = known.isEmpty() ? List.of() : rules.of(lineage);
    // A statement that was edited to name the table as it is called today must not uncover the
    // changes that still wait under its old name.
    boolean hadClausesHere = known.stream().anyMatch(entry -> entry.lineage().equals(lineage));
    for (Entry other : known) {
      if (!other.lineage().equals(lineage) && (hadClausesHere || !other.since().isAfter(at))) {
        List<Rule> then = rules.of(other.lineage());
        Rule lost = then.stream().filter(RenameGuard::hides).findFirst().orElse(null);
        if (lost != null && !now.stream().allMatch(rule -> isMeant(rule, lineage.get(0), then))) {
          throw uncovered(lost, other.lineage(), lineage);
        }
      }
    }
  }

  private static boolean isMeant(Rule rule, TableName table, List<Rule> former) {
    return table.equals(rule.pattern().exactName())
        || former.stream().anyMatch(other -> digest(other).equals(digest(rule)));
  }

  private static RuleDigest digest(Rule rule) {
    return RuleDigests.of(rule.rows(), Toggles.DEFAULT);
  }

  private static boolean hides(Rule rule) {
    return !rule.rows().keepsColumns() || !rule.rows().filters().isEmpty();
  }

  private static Fault uncovered(Rule lost, List<TableName> then, List<TableName> now) {
    boolean isMoved = then.get(0).equals(now.get(0)) && then.size() > 1 && now.size() > 1;
    return new Fault(
        Code.CLAUSES_LOST,
        "%s: the clauses of this statement hold for %s, and would not hold for the same table as %s. Nothing of it was passed on without them."
            .formatted(lost.location(), describe(then), describe(now)),
        """
        Add a statement that names %s and has the same clauses, keep this one until the group has caught up, and start it again. \
        A statement that names %s and has no clauses passes the table on whole."""
            .formatted(now.get(isMoved ? 1 : 0), now.get(0)));
  }

  private static String describe(List<TableName> lineage) {
    return lineage.get(0) + (lineage.size() == 1 ? "" : " (a partition of " + lineage.get(1) + ")");
  }

  private void note(int oid, List<TableName> lineage, Lsn at, Rules rules) {
    if (rules.of(lineage).stream().anyMatch(RenameGuard::hides)) {
      remember(oid, lineage, at);
    }
  }

  private void remember(int oid, List<TableName> lineage, Lsn at) {
    Entry known =
        entries.getOrDefault(oid, List.of()).stream()
            .filter(entry -> entry.lineage().equals(lineage))
            .findFirst()
            .orElse(null);
    if (known == null || at.isBefore(known.since())) {
      add(new Entry(oid, lineage, at));
      requireNonNull(entries.get(oid)).remove(known);
      isSaved = false;
    }
  }

  private void save() {
    if (!isSaved) {
      List<Entry> all = entries.values().stream().flatMap(List::stream).toList();
      Failable.run(() -> DurableFiles.publish(file, Json.encode(new Stored(VERSION, all))));
      isSaved = true;
    }
  }
}
