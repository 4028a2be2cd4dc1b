package io.pgtrail.migrate.undo;

import static java.util.Objects.requireNonNull;

import io.pgtrail.migrate.undo.UndoScript.Image;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Fact;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.PostgresTarget;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.io.Writer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/**
 * Works out what reverses a stopped Replicat's next transaction. Old values come from the trail
 * where it has them, and else from the target. It changes nothing anywhere.
 */
public final class Undo {
  private static final int KEYS_PER_QUERY = 1000;

  private final NextTransaction transaction;
  private final @Nullable HeldCopy held;
  private final UndoScript script;
  private final List<DbObject> dropped = new ArrayList<>();
  private final Map<Integer, UndoneTable> tables = new LinkedHashMap<>();

  private Undo(NextTransaction transaction, @Nullable HeldCopy held, Writer out) {
    this.transaction = transaction;
    this.held = held;
    this.script = new UndoScript(out);
  }

  static Fault refusal(String reason) {
    return new Fault(
        Code.NO_UNDO,
        "The transaction cannot be undone, since " + reason + ".",
        "pgtrail logdump --detail shows what the trail has of it. Mend the source by hand, or from a backup.");
  }

  /** A transaction whose rows do not fit in {@code heapBytes} is read several times. */
  public static void print(Home home, Replicat replicat, Writer out, long heapBytes)
      throws IOException {
    Group group = replicat.group();
    Trail trail = group.inputTrail(home);
    try (ExclusiveLock stopped = new Groups(home).lock(group.name())) {
      TrailHeader header = TrailReader.currentHeader(trail);
      Checkpoint checkpoint = header == null ? null : replicat.target().checkpoint(header.source());
      NextTransaction next =
          header == null
                  || checkpoint == null
                  || !checkpoint.incarnation().equals(header.incarnation())
              ? null
              : NextTransaction.from(trail, checkpoint.position());
      if (header == null || next == null) {
        throw new Fault(
            Code.NO_UNDO,
            group.title() + " stands before no transaction of its trail.",
            "STOPBEFORE, or END with an LSN, stops it before one.");
      }
      if (replicat.target() instanceof PostgresTarget database) {
        try (ApplySession session =
            ApplySession.open(database.endpoint(), "undo " + group.name())) {
          Control control =
              new Control(
                  session.connection(), database.checkpoints(), header.source(), group.name());
          new Undo(
                  next,
                  new HeldCopy(
                      session, replicat.map(header.source()), control, next.begin.commitLsn()),
                  out)
              .print(heapBytes);
        } catch (SQLException e) {
          throw SqlFaults.of(e, database.endpoint(), "read the old values");
        }
      } else {
        Failable.run(() -> new Undo(next, null, out).print(heapBytes));
      }
    }
  }

  private void print(long heapBytes) throws SQLException, IOException {
    survey();
    List<DdlScript.Step> steps =
        DdlScript.of(
            dropped.stream().map(object -> new DdlCommand.Change(null, object)).toList(),
            unused -> DdlScript.Rows.KEPT);
    script.begin(transaction.begin);
    script.statements(statementsOf(steps.stream().filter(step -> !step.object().actsOnRows())));
    for (UndoneTable table : tables.values()) {
      script.declare(table);
      if (table.isEmptied()) {
        requireNonNull(held)
            .readAll(
                table.source(),
                table.requireCopy(),
                (place, row) -> script.row(Image.WAS, table, row));
      }
    }
    int parts = transaction.parts(heapBytes);
    for (int part = 0; part < parts; part++) {
      printRows(part, parts);
    }
    script.reverse(List.copyOf(tables.values()));
    script.statements(statementsOf(steps.stream().filter(step -> step.object().actsOnRows())));
    for (DbObject sequence : dropped) {
      String value =
          held != null && sequence.is(DbObject.Kind.SEQUENCE) ? held.lastValueOf(sequence) : null;
      if (value != null) {
        script.statements(
            List.of("SELECT setval(" + Sql.literal(sequence.name().sql()) + ", " + value + ")"));
      }
    }
    script.commit();
  }

  private static List<String> statementsOf(Stream<DdlScript.Step> steps) {
    return steps.flatMap(step -> step.statements().stream()).toList();
  }

  /** Refuses all that can be known to be beyond it, before anything is printed. */
  private void survey() throws SQLException, IOException {
    Map<Integer, TableDefinition> sources = new LinkedHashMap<>(transaction.tables);
    Set<Integer> emptied = new HashSet<>();
    Set<Integer> changed = new HashSet<>();
    transaction.forEach(
        event -> {
          if (event instanceof Event.Truncate truncate) {
            truncate.tables().forEach(table -> emptied.add(table.oid()));
          } else if (event instanceof RowChange change && change.kind() != RowChange.Kind.INSERT) {
            changed.add(change.table().oid());
          }
        });
    for (DdlCommand command : transaction.commands) {
      if (command.failure() != null
          || command.changes().stream().anyMatch(change -> change.after() != null)
          || (command.departures() != null)) {
        throw refusal(
            "it has DDL that does more than drop whole objects of which the trail has everything: "
                + command.summary());
      }
      for (DdlCommand.Change change : command.changes()) {
        DbObject object = change.object();
        dropped.add(object);
        if (object.is(DbObject.Kind.TABLE) && !object.is(Fact.PARTITION_KEY)) {
          emptied.add((int) change.relation());
          sources.put((int) change.relation(), definitionOf(object));
        }
      }
    }
    for (TableDefinition source : sources.values()) {
      if (!source.rules().equals(RuleDigest.NONE)) {
        throw refusal(
            source.name()
                + " is masked, mapped or filtered on its way into the trail, which so lacks its true rows");
      }
      boolean isEmptied = emptied.contains(source.oid());
      UndoneTable table =
          new UndoneTable(
              tables.size() + 1,
              source,
              held == null ? null : held.copyOf(source, isEmptied),
              isEmptied,
              new BitSet());
      if (isEmptied || (changed.contains(source.oid()) && !NetRows.isByWholeRow(source))) {
        table.requireCopy();
      }
      tables.put(source.oid(), table);
    }
  }

  private static TableDefinition definitionOf(DbObject table) {
    TableDefinition named = TableDefinition.named((int) table.id().oid(), table.lineage());
    List<Column> columns =
        table.members().stream()
            .filter(column -> !column.is(Fact.GENERATED))
            .map(
                column ->
                    new Column(
                        column.name(), false, new ColumnType(0, -1, column.require(Fact.TYPE))))
            .toList();
    return new TableDefinition(
        named.oid(), named.name(), named.ancestors(), named.identity(), columns);
  }

  private void printRows(int part, int parts) throws SQLException, IOException {
    Map<Integer, NetRows> nets = new LinkedHashMap<>();
    transaction.tables.forEach((oid, table) -> nets.put(oid, new NetRows(table, part, parts)));
    transaction.forEach(
        event -> {
          if (event instanceof RowChange change) {
            requireNonNull(nets.get(change.table().oid())).add(change);
          } else if (event instanceof Event.Truncate truncate) {
            truncate.tables().forEach(table -> requireNonNull(nets.get(table.oid())).clear());
          }
        });
    dropped.stream()
        .filter(object -> object.is(DbObject.Kind.TABLE))
        .forEach(table -> nets.remove((int) table.id().oid()));
    for (Map.Entry<Integer, NetRows> each : nets.entrySet()) {
      List<NetRows.Net> all = each.getValue().all();
      for (int from = 0; from < all.size(); from += KEYS_PER_QUERY) {
        printRows(
            requireNonNull(tables.get(each.getKey())),
            all.subList(from, Math.min(all.size(), from + KEYS_PER_QUERY)));
      }
    }
  }

  private void printRows(UndoneTable table, List<NetRows.Net> nets)
      throws SQLException, IOException {
    List<NetRows.Net> taken = nets.stream().filter(net -> net.taken > 0).toList();
    if (NetRows.isByWholeRow(table.source())) {
      for (NetRows.Net net : taken) {
        for (int copy = 0; copy < net.taken; copy++) {
          script.row(Image.WAS, table, net.key);
        }
      }
    } else if (!taken.isEmpty()) {
      printHeldRows(table, taken);
    }
    for (NetRows.Net net : nets) {
      IntStream.range(0, net.values.size())
          .filter(column -> net.left > 0 && net.values.isUnchanged(column))
          .forEach(table.unknown()::set);
      for (int copy = 0; copy < net.left; copy++) {
        script.row(Image.NOW, table, net.values);
      }
    }
  }

  private void printHeldRows(UndoneTable table, List<NetRows.Net> taken)
      throws SQLException, IOException {
    int[] found = new int[taken.size()];
    requireNonNull(held)
        .read(
            table.source(),
            table.requireCopy(),
            taken.stream().map(net -> net.key).toList(),
            (place, row) -> {
              NetRows.Net net = taken.get(place);
              found[place]++;
              net.values = net.isSameRow ? net.values.over(row) : net.values;
              script.row(Image.WAS, table, row);
            });
    if (Arrays.stream(found).anyMatch(count -> count != 1)) {
      throw refusal(
          "the target does not have each of its rows of "
              + table.source().name()
              + " exactly once");
    }
  }
}
