package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ExportTarget;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.Sink;
import io.pgtrail.target.file.RollingFileWriter;
import io.pgtrail.target.file.StandardOutputWriter;
import io.pgtrail.target.kafka.KafkaSettings;
import io.pgtrail.target.kafka.KafkaWriter;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A Replicat's target that is no database, for as long as one process deals with it. One session at
 * a time has it, by a lock in the home; the Replicat's own gives way to a command such as LOAD.
 */
public final class Export {
  private static final Duration HANDOVER_TIMEOUT = Duration.ofMinutes(2);

  private final GroupRun run;
  private final ReplicatParameters parameters;
  private final ExportTarget target;
  private final KafkaWriter.KnownRejections knownRejections = new KafkaWriter.KnownRejections();

  public Export(GroupRun run, ReplicatParameters parameters) {
    this.run = run;
    this.parameters = parameters;
    this.target = requireNonNull(parameters.export());
  }

  /** For the Replicat's process. */
  public Sink open(DiscardFile discards) throws IOException {
    ExclusiveLock lock = ExclusiveLock.tryAcquire(lockFile());
    if (lock == null) {
      throw givingWay();
    }
    return new ExportSink(this, lock, discards, true, null);
  }

  /**
   * For a command that holds the group's task lock. With {@code until}, it finishes when all
   * commits before that are delivered.
   */
  public ExportSink takeOver(DiscardFile discards, @Nullable Lsn until) throws IOException {
    ExclusiveLock lock = ExclusiveLock.tryAcquire(lockFile(), HANDOVER_TIMEOUT);
    if (lock == null) {
      throw new Fault(
          Code.BLOCKED,
          run.group().title()
              + " has not let go of "
              + target.describe()
              + " in "
              + HANDOVER_TIMEOUT.toMinutes()
              + " minutes.",
          "STOP it, and try again.");
    }
    return new ExportSink(this, lock, discards, false, until);
  }

  private Path lockFile() {
    return run.home().processFile(run.group().name(), Groups.TARGET_LOCK);
  }

  void giveWayIfAsked() throws IOException {
    if (ExclusiveLock.holder(run.home().processFile(run.group().name(), Groups.TASK_LOCK))
        .isPresent()) {
      throw givingWay();
    }
  }

  private Outage givingWay() {
    run.progress().working();
    return new Outage(
        Code.WAITING,
        "A command such as LOAD has " + target.describe() + " for now.",
        "The Replicat goes on by itself.",
        null);
  }

  GroupRun run() {
    return run;
  }

  ReplicatParameters parameters() {
    return parameters;
  }

  MessageWriter messageWriter(SourceId source) throws IOException {
    if (target instanceof ExportTarget.RollingFiles files) {
      return new RollingFileWriter(files, run.home().resolve(files.prefix()), writer(source));
    }
    return target instanceof ExportTarget.Kafka kafka
        ? kafka(kafka, source)
        : new StandardOutputWriter(run.home(), run.group().name());
  }

  private KafkaWriter kafka(ExportTarget.Kafka kafka, SourceId source) throws IOException {
    return new KafkaWriter(
        new KafkaSettings(run.home().resolve(kafka.properties()), writer(source)),
        kafka,
        Map.of(
            "server",
            parameters.format().serverOr(source.database()),
            "database",
            source.database(),
            "group",
            run.group().name().lowerCase()),
        writer(source),
        knownRejections);
  }

  /** As in a database, a checkpoint goes by its group and its source. */
  private String writer(SourceId source) {
    return "pgtrail-"
        + run.group().name().lowerCase()
        + "-"
        + Long.toUnsignedString(source.system())
        + "-"
        + URLEncoder.encode(source.database(), UTF_8);
  }

  /** For CHECK: changes nothing. */
  public void check(String database, Collection<TableDefinition> tables, Findings findings)
      throws IOException {
    Routes routes =
        new Routes(new TableMap(parameters, database, run.home().globals().schema()), run);
    for (TableDefinition table : tables) {
      findings.attempt(
          () ->
              routes.of(table).forEach(route -> route.transform().gaps().forEach(findings::error)));
    }
    if (target instanceof ExportTarget.Kafka kafka) {
      try (KafkaWriter messageWriter = kafka(kafka, new SourceId(0, database))) {
        findings.note(Code.PROCESS_EVENT, messageWriter.describeCluster());
      }
    }
  }
}
