package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Column;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.support.Samples;
import io.pgtrail.target.MappedChange;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes the changes that a source would send for random statements on {@code (id integer PRIMARY
 * KEY, tag text UNIQUE, big text, other text)}. Few keys and tags, so that they are reused and
 * swapped.
 */
final class SimulatedSource {
  static final int KEYS = 12;

  private static final int TAGS = 12;

  final List<MappedChange> changes = new ArrayList<>();

  private final Random random;
  private final boolean fullIdentity;
  private final TableDefinition table;
  private final Map<String, String[]> rows = new TreeMap<>();

  private String released;
  private boolean changesKeys = true;

  SimulatedSource(String name, Random random, boolean fullIdentity) {
    this.random = random;
    this.fullIdentity = fullIdentity;
    List<Column> columns = new ArrayList<>(List.of(new Column("id", true, Samples.INTEGER)));
    Stream.of("tag", "big", "other")
        .forEach(column -> columns.add(new Column(column, fullIdentity, Samples.TEXT)));
    table =
        new TableDefinition(
            1,
            Samples.name(name),
            List.of(),
            fullIdentity ? ReplicaIdentity.FULL : ReplicaIdentity.DEFAULT,
            columns);
    IntStream.range(0, KEYS / 2).forEach(i -> insert());
    changes.clear();
  }

  /** Only then can the rows of one table go to several workers. */
  void keepKeys() {
    changesKeys = false;
  }

  TableDefinition table() {
    return table;
  }

  /** In the form of {@code Database.query}, ordered by the key as text. */
  String contents() {
    return rows.values().stream()
        .map(
            row ->
                Stream.of(row)
                    .map(value -> requireNonNullElse(value, "null"))
                    .collect(joining("|")))
        .collect(joining("\n"));
  }

  List<Row> rows() {
    return rows.values().stream().map(Samples::row).toList();
  }

  void change() {
    int dice = random.nextInt(10);
    if (rows.isEmpty() || (dice < 2 && rows.size() < KEYS)) {
      insert();
      return;
    }
    String[] old = rows.remove(List.copyOf(rows.keySet()).get(random.nextInt(rows.size())));
    Row before = fullIdentity ? Samples.row(old) : Samples.row(old[0], null, null, null);
    if (dice < 4) {
      emit(RowChange.Kind.DELETE, before, null);
      return;
    }
    String[] next = {
      dice < 6 && changesKeys ? freeKey() : old[0],
      random.nextBoolean() ? freeTag() : old[1],
      old[2],
      old[3]
    };
    String[] sent = next.clone();
    for (int large = 2; large <= 3; large++) {
      if (old[large] != null && random.nextBoolean()) {
        sent[large] = Samples.UNCHANGED;
      } else {
        next[large] = value();
        sent[large] = next[large];
      }
    }
    rows.put(next[0], next);
    released = Objects.equals(old[1], next[1]) ? released : old[1];
    emit(
        RowChange.Kind.UPDATE,
        fullIdentity || !next[0].equals(old[0]) ? before : null,
        Samples.row(sent));
  }

  private void insert() {
    String[] row = {freeKey(), freeTag(), value(), value()};
    rows.put(row[0], row);
    emit(RowChange.Kind.INSERT, null, Samples.row(row));
  }

  private void emit(RowChange.Kind kind, Row before, Row after) {
    RowChange change = new RowChange(kind, table, before, after);
    changes.add(
        new MappedChange(
            change,
            new TrailRecord(change, new TrailPosition(0, changes.size()), 1),
            null,
            null,
            true));
  }

  private String freeKey() {
    return free(KEYS, 0);
  }

  /** Mostly the one that an update has just given up, which is where the order of rows matters. */
  private String freeTag() {
    if (released != null && rows.values().stream().noneMatch(row -> released.equals(row[1]))) {
      return released;
    }
    return random.nextInt(5) == 0 ? null : free(TAGS, 1);
  }

  private String free(int bound, int column) {
    return Stream.generate(() -> Integer.toString(random.nextInt(bound)))
        .filter(candidate -> rows.values().stream().noneMatch(row -> candidate.equals(row[column])))
        .findFirst()
        .orElseThrow();
  }

  private String value() {
    return random.nextInt(6) == 0
        ? null
        : List.of("", "\\N", "a\tb\\", "{\"ü\",}", "NULL").get(random.nextInt(5))
            + random.nextInt(100);
  }
}
