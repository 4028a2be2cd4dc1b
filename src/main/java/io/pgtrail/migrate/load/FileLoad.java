package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.SnapshotReader;
import io.pgtrail.migrate.snapshot.SourceRows;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.CapturedTable;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * SOURCEISTABLE: writes the source's tables, as they are under one snapshot, into files that have
 * the trail's format. Each transaction there has the snapshot's LSN. Only files that end in the
 * closing heartbeat are complete; a run that is cut short is not resumed, since its snapshot is
 * gone.
 */
public final class FileLoad {
  /** Later than any start of a Replicat, which therefore ends at this heartbeat. */
  private static final Instant END_OF_FILES = Instant.parse("9999-01-01T00:00:00Z");

  /** Returns once all transactions so far are durable. It is called between transactions. */
  @FunctionalInterface
  public interface Sync {
    void upTo(Lsn lsn) throws IOException;
  }

  /** The open files, which take the records. */
  public record Files(Distributor.Outlet outlet, Sync sync, Closeable resource)
      implements Closeable {
    @Override
    public void close() throws IOException {
      resource.close();
    }
  }

  /** Opens the files for a source. */
  @FunctionalInterface
  public interface Opener {
    Files open(SourceId source) throws IOException;
  }

  private final GroupRun run;
  private final Snapshot snapshot;
  private final Files files;
  private final Distributor distributor;

  private FileLoad(GroupRun run, Snapshot snapshot, Files files, Outputs outputs, String database)
      throws IOException {
    this.run = run;
    this.snapshot = snapshot;
    this.files = files;
    RenameGuard renames = new RenameGuard(run.home(), run.group().name());
    ChangeCounters counters = run.progress().changeCounters();
    distributor =
        new Distributor(outputs, database, files.outlet(), renames, run.notices(), counters);
  }

  public static void run(
      GroupRun run,
      Endpoint endpoint,
      Outputs outputs,
      Selection selection,
      PipelineSpec.Capture capture,
      Opener opener)
      throws IOException {
    String purpose = "load " + run.group().name();
    try (Connection source = Connections.open(endpoint, purpose);
        Files files = opener.open(ReplicationConnection.sourceOf(endpoint, purpose))) {
      List<SourceRows> tables = new ArrayList<>();
      CapturedTables.Found captured = capture.read(source);
      captured.missed().forEach(missed -> run.notices().tell(Code.LEFT_OUT, missed.fault().text()));
      for (CapturedTable table : captured.tables()) {
        tables.add(requireNonNull(SourceRows.of(table, List.of())).readable(source, endpoint));
      }
      try (Snapshot snapshot = Snapshot.atKnownLsn(endpoint, purpose, run.notices())) {
        run.progress().working();
        SourceSequences sequences = SourceSequences.read(source, selection::takesSequence);
        sequences
            .problems(endpoint)
            .forEach(problem -> run.notices().tell(Code.SEQUENCE_SKIPPED, problem));
        source.setAutoCommit(false);
        new FileLoad(run, snapshot, files, outputs, endpoint.database())
            .write(source, tables, sequences.values());
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "read the source's tables");
    }
  }

  private void write(Connection source, List<SourceRows> tables, List<SequenceValue> sequences)
      throws SQLException, IOException {
    transaction(
        tables.stream().<Event>map(rows -> new Event.Snapshot(rows.definition(), false)).toList());
    SnapshotReader reader = new SnapshotReader(snapshot, source);
    for (SourceRows rows : tables) {
      reader.forEachSlice(
          rows,
          slice -> {
            if (run.stop().isRequested()) {
              throw new Fault(
                  Code.GROUP_FAILED,
                  "The load was stopped, and its files are not complete.",
                  "Run it again from the start.");
            }
            distributor.accept(snapshot.transaction());
            reader.read(rows, slice, distributor::accept);
            commit();
          });
    }
    transaction(
        Stream.<Event>concat(
                tables.stream().map(rows -> new Event.Snapshot(rows.definition(), true)),
                Stream.of(new Event.Sequences(sequences)))
            .toList());
    distributor.accept(new Event.Heartbeat(snapshot.lsn(), END_OF_FILES, END_OF_FILES));
    files.sync().upTo(snapshot.lsn());
    run.notices()
        .tell(
            Code.LOAD_EVENT,
            "Wrote %s tables as they were at LSN %s. The files carry that LSN, so the Replicat of the changes needs no ATCSN."
                .formatted(tables.size(), snapshot.lsn()));
  }

  private void transaction(List<Event> events) throws IOException {
    distributor.accept(snapshot.transaction());
    for (Event event : events) {
      distributor.accept(event);
    }
    commit();
  }

  private void commit() throws IOException {
    distributor.accept(new Event.Commit(snapshot.lsn()));
    files.sync().upTo(snapshot.lsn());
    run.progress().changeCounters().commit();
    run.progress().checkpointed(snapshot.lsn(), null);
  }
}
