package io.pgtrail.replicat;

import static org.awaitility.Awaitility.await;

import io.pgtrail.model.Event;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Scratch;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/** A Replicat in this process, on a trail that a test writes: inserts into {@code public.t}. */
public final class ScriptedReplicat {
  public static final SourceId SOURCE = new SourceId(7, "shop");
  public static final TableDefinition TABLE = Samples.table(16384, "public.t");
  private static final Instant TIME = Instant.parse("2026-01-02T03:04:05Z");

  public final Home home;
  public final Group group;
  public final List<String> notices = new CopyOnWriteArrayList<>();
  private final UUID incarnation = UUID.randomUUID();
  private Lsn end = new Lsn(100);

  public ScriptedReplicat(Path directory, String name) throws IOException {
    home = new Home(directory, Map.of());
    for (String folder : Home.SUBDIRECTORIES) {
      Files.createDirectories(directory.resolve(folder));
    }
    group =
        new Group(
            new GroupName(name),
            UUID.randomUUID(),
            TIME,
            null,
            null,
            new Role.Replicat("dirdat/aa", Samples.name("pgtrail.checkpoint")),
            List.of(),
            null,
            null);
    new Groups(home).save(group);
  }

  public void parameters(String text) throws IOException {
    Files.writeString(
        home.parameterPath(group.name()), text + "\nMAP public.*, TARGET public.*;\n");
  }

  /** Each text is a transaction, which inserts the keys that it lists. */
  public void append(String... transactions) throws IOException {
    append(TIME, transactions);
  }

  public void append(Instant committed, String... transactions) throws IOException {
    try (TrailSet trail = openTrail()) {
      for (String keys : transactions) {
        trail.append(0, new Event.Begin(1, new Lsn(end.value() + 5), committed, ""));
        for (String key : keys.split(" ", -1)) {
          trail.append(0, new RowChange(RowChange.Kind.INSERT, TABLE, null, Samples.row(key, "v")));
        }
        end = new Lsn(end.value() + 10);
        trail.append(0, new Event.Commit(end));
      }
      trail.makeDurable(end, 1);
    }
  }

  /** Opens the trail as a starting Extract does, which cuts off what is not durable. */
  TrailSet openTrail() throws IOException {
    return TrailSet.open(
        home.resolve("dirchk/E.cpe"),
        SOURCE,
        end,
        1,
        List.of(
            new TrailSet.Output(group.inputTrail(home), incarnation, 1 << 20, 0, Encryption.NONE)),
        (code, text) -> {});
  }

  /** Runs the real Replicat until it has committed all of the trail, and throws what it throws. */
  public void run() {
    runUntil(status -> end.equals(status.lsn()));
  }

  public void runUntil(Predicate<Status> goal) {
    GroupRun run = GroupRun.of(home, group, (code, text) -> notices.add(text), null);
    CompletableFuture<Object> running =
        CompletableFuture.supplyAsync(
            () ->
                Scratch.unchecked(
                    () -> {
                      Replicat.run(run, group.replicatParameters(home));
                      return null;
                    }),
            task -> new Thread(task).start());
    try {
      await()
          .pollInterval(Duration.ofMillis(1))
          .atMost(Duration.ofMinutes(1))
          .until(() -> running.isDone() || goal.test(run.progress().status()));
    } finally {
      run.stop().request();
    }
    try {
      running.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException thrown ? thrown : e;
    }
  }

  public Replicat replicat() throws IOException {
    return Replicat.of(
        home, group, group.replicatParameters(home), (code, text) -> notices.add(text));
  }

  public List<TrailRecord> recordsFrom(TrailPosition from) throws IOException {
    List<TrailRecord> records = new ArrayList<>();
    try (TrailReader reader = TrailReader.open(group.inputTrail(home), from)) {
      for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
        records.add(record);
      }
    }
    return records;
  }
}
