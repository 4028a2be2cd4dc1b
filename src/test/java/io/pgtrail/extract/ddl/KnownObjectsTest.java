package io.pgtrail.extract.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Fact;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KnownObjectsTest {
  private static final DbObject.Id T = DbObject.Id.ofRelation(100);
  private static final XidSnapshot ALL = XidSnapshot.parse("900:900:");

  @TempDir Path directory;

  private KnownObjects open(long checkpoint) throws IOException {
    return new KnownObjects(directory.resolve("E1.obj"), new Lsn(checkpoint));
  }

  private static DbObject table(String... columns) {
    TableName name = new TableName("s", "t\u00e9\n");
    List<DbObject.Member> members =
        Arrays.stream(columns)
            .map(column -> column.split(" "))
            .map(
                words ->
                    new DbObject.Member(
                        Long.parseLong(words[0]),
                        words[1],
                        words.length > 2
                            ? Map.of(Fact.DEFAULT.key(), words[2])
                            : Map.<String, String>of()))
            .toList();
    return new DbObject(
        DbObject.VERSION,
        DbObject.Kind.TABLE,
        T,
        name,
        null,
        0,
        "o",
        Map.of(),
        members,
        List.of(name),
        List.of(),
        List.of());
  }

  /** Commits one command at an LSN that is also its xid, and returns its changes. */
  private static List<DdlCommand.Change> commit(
      KnownObjects known, long at, String snapshot, DbObject after, int... droppedColumns)
      throws IOException {
    List<DdlCommand.Change> changes =
        new Changes(known, new Lsn(at))
            .of(
                new LogEntry.Heading(
                    2, "ALTER TABLE", "o", "", List.of(), false, at, false, List.of(T.oid()), null),
                new LogEntry.Descriptions(2, snapshot, List.of(after), Map.of()),
                Arrays.stream(droppedColumns)
                    .mapToObj(column -> new LogEntry.Dropped(T, column, after.name()))
                    .toList());
    known.sync();
    return changes;
  }

  @Test
  void aRestartGoesBackToTheCheckpointWhereverTheFileWasCut() throws IOException {
    try (KnownObjects known = open(0)) {
      commit(known, 10, "10:10:", table("1 a"));
    }
    int durable = (int) Files.size(directory.resolve("E1.obj"));
    try (KnownObjects known = open(11)) {
      commit(known, 20, "20:20:", table("1 a", "2 b"));
    }
    byte[] whole = Files.readAllBytes(directory.resolve("E1.obj"));
    for (int length :
        new int[] {durable, durable + 1, durable + 20, whole.length - 1, whole.length}) {
      Files.write(directory.resolve("E1.obj"), Arrays.copyOf(whole, length));
      try (KnownObjects known = open(20)) {
        assertThat(commit(known, 20, "20:20:", table("1 a", "2 b")))
            .containsExactly(new DdlCommand.Change(table("1 a"), table("1 a", "2 b")));
      }
    }
    whole[30] ^= 1;
    Files.write(directory.resolve("E1.obj"), whole);
    assertThatThrownBy(() -> open(21)).isInstanceOf(Fault.class).hasMessageContaining("damaged");
  }

  @Test
  void aCommandChangesOnlyWhatItSawDifferently() throws IOException {
    try (KnownObjects known = open(0)) {
      commit(known, 10, "10:10:", table("1 a 1", "2 b", "3 c"));
      commit(known, 20, "20:20:", table("1 renamed 2", "3 c", "4 theirs"), 2);
      commit(known, 30, "20:21:20", table("1 a 1", "2 b", "5 mine"), 3);
      assertThat(known.get(T)).isEqualTo(table("1 renamed 2", "4 theirs", "5 mine"));
    }
  }

  @Test
  void aSeedLeavesWhatHasChangedSinceItWasRead() throws IOException {
    try (KnownObjects known = open(0)) {
      commit(known, 20, "20:20:", table("1 a", "2 b"));
      Changes seed = new Changes(known, new Lsn(30));
      seed.seed(new LogEntry.Descriptions(2, "15:15:", List.of(table("1 a")), Map.of()));
      seed.endSeed(XidSnapshot.parse("15:15:"));
      assertThat(known.get(T)).isEqualTo(table("1 a", "2 b"));
      new Changes(known, new Lsn(40)).endSeed(ALL);
      assertThat(known.get(T)).isNull();
      assertThat(known.isComplete()).isTrue();
    }
  }

  @Test
  void objectsThatAreGoneLeaveTheFileOnceTheCheckpointHasPassedThem() throws IOException {
    Path file = directory.resolve("E1.obj");
    try (KnownObjects known = open(0)) {
      commit(known, 10, "10:10:", table("1 a"));
      long live = Files.size(file);
      for (long oid = 1000; oid < 1100; oid++) {
        known.put(DbObject.Id.ofRelation(oid), table("1 a " + "x".repeat(50_000)), 20, new Lsn(20));
        known.put(DbObject.Id.ofRelation(oid), null, 20, new Lsn(20));
      }
      known.sync();
      known.compact(new Lsn(20));
      assertThat(Files.size(file)).isGreaterThan(live);
      known.compact(new Lsn(21));
      assertThat(Files.size(file)).isEqualTo(live);
      assertThat(known.ids()).containsExactly(T);
      assertThat(known.asOf(T, ALL)).isEqualTo(table("1 a"));
    }
  }
}
