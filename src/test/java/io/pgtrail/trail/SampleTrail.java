package io.pgtrail.trail;

import static io.pgtrail.support.Samples.UNCHANGED;
import static io.pgtrail.support.Samples.row;

import io.pgtrail.model.Column;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.support.Samples;
import io.pgtrail.trail.encryption.Encryption;
import io.pgtrail.trail.encryption.Wallet;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/** A trail in a directory, and a short stream that has every kind of record. */
public record SampleTrail(Path directory, long maxFileBytes, Encryption encryption) {
  public SampleTrail(Path directory, long maxFileBytes) {
    this(directory, maxFileBytes, Encryption.NONE);
  }

  static final UUID INCARNATION = UUID.fromString("00112233-4455-6677-8899-aabbccddeeff");
  static final SourceId SOURCE = new SourceId(0x7123456789abcdefL, "shop");

  private static final Instant TIME = Instant.parse("2026-01-02T03:04:05.000006Z");
  private static final TableDefinition PLAIN = Samples.table(16384, "public.t");
  private static final TableDefinition PARTITION =
      Samples.table(0x80000001, "\"Ü\".p1", "public.p");

  private static final TableDefinition SHAPED =
      new TableDefinition(
          7,
          Samples.name("s.t"),
          List.of(),
          ReplicaIdentity.FULL,
          Stream.of(Column.Trait.values())
              .map(
                  trait ->
                      new Column(
                          "c" + trait.ordinal(),
                          false,
                          PLAIN.columns().get(0).type(),
                          Set.of(trait),
                          trait == Column.Trait.PRIMARY_KEY
                              ? "public.id"
                              : PLAIN.columns().get(0).type().name()))
              .toList());

  /** Each ends at a boundary. */
  static final List<List<Event>> STEPS =
      List.of(
          List.of(
              new Event.Begin(1, new Lsn(100), TIME, ""),
              new RowChange(RowChange.Kind.INSERT, PLAIN, null, row("1", "x".repeat(130))),
              new RowChange(RowChange.Kind.INSERT, PARTITION, null, row("2", null)),
              new Event.Commit(new Lsn(110))),
          List.of(new Event.Heartbeat(new Lsn(110), TIME, TIME.plusSeconds(1))),
          // This commit starts where the one before it ends.
          List.of(
              new Event.Begin(-2, new Lsn(110), TIME, "node"),
              new RowChange(RowChange.Kind.UPDATE, PLAIN, null, row("1", "")),
              new RowChange(RowChange.Kind.UPDATE, PLAIN, row("1", null), row("3", UNCHANGED)),
              new RowChange(RowChange.Kind.DELETE, PARTITION, row("2", null), null),
              new Event.Commit(new Lsn(120))),
          List.of(
              new Event.Begin(3, Lsn.parse("FFFFFFFF/10"), TIME, ""),
              new Event.Truncate(
                  List.of(PLAIN, PARTITION), List.of(Samples.name("public.p")), true),
              new Event.NeedsLoad(PLAIN),
              new Event.Ddl("{\"version\":1}"),
              new Event.Snapshot(SHAPED, false),
              new Event.Snapshot(SHAPED, true),
              new Event.Marker(INCARNATION, true, List.of("E1")),
              new Event.Sequences(
                  List.of(
                      new SequenceValue(Samples.name("s.n"), PLAIN.name(), "id", 1, -2, -5, true))),
              new Event.Commit(Lsn.parse("FFFFFFFF/20"))));

  static List<Event> events(int steps) {
    return STEPS.stream().limit(steps).flatMap(List::stream).toList();
  }

  public static List<Event> allEvents() {
    return events(STEPS.size());
  }

  public static byte[] header() {
    return new TrailHeader(INCARNATION, 0, SOURCE).encode();
  }

  Trail trail() {
    return new Trail(directory.resolve("aa"), new Wallet(() -> directory.resolve("wallet")));
  }

  Path checkpointFile() {
    return directory.resolve("E1.cpe");
  }

  TrailSet open() throws IOException {
    return TrailSet.open(
        checkpointFile(),
        SOURCE,
        new Lsn(50),
        1,
        List.of(new TrailSet.Output(trail(), INCARNATION, maxFileBytes, 0, encryption)),
        (code, text) -> {});
  }

  /** Appends the steps in this range, and makes each one durable. */
  void write(int from, int to) throws IOException {
    appendAll(STEPS.subList(from, to));
  }

  void append(List<Event> step) throws IOException {
    appendAll(List.of(step));
  }

  private void appendAll(List<List<Event>> steps) throws IOException {
    try (TrailSet set = open()) {
      for (List<Event> step : steps) {
        for (Event event : step) {
          set.append(0, event);
        }
        Event last = step.get(step.size() - 1);
        set.makeDurable(
            last instanceof Event.Commit commit ? commit.endLsn() : ((Event.Heartbeat) last).lsn(),
            1);
      }
    }
  }

  TrailPosition end() throws IOException {
    return DurableEnd.read(trail()).position();
  }

  List<TrailRecord> records(TrailPosition from) throws IOException {
    try (TrailReader reader = TrailReader.open(trail(), from)) {
      return drain(reader);
    }
  }

  List<Event> read() throws IOException {
    return records(TrailPosition.START).stream().map(TrailRecord::event).toList();
  }

  static List<TrailRecord> drain(TrailReader reader) throws IOException {
    List<TrailRecord> records = new ArrayList<>();
    for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
      records.add(record);
    }
    return records;
  }

  /** Writes a first file that has these bytes as its encrypted content. */
  public static void encrypt(Path file, Wallet wallet, byte[] records) throws IOException {
    TrailHeader header = new TrailHeader(INCARNATION, 0, SOURCE, wallet.newFileKey());
    try (FileContent content =
        header.content(
            file,
            FileChannel.open(
                Files.write(file, header.encode()),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE),
            wallet)) {
      content.append(records, 0, records.length / 2);
      content.append(records, records.length / 2, records.length - records.length / 2);
    }
  }
}
