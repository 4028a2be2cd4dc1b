package io.pgtrail.target.event;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.support.Samples;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.file.RollingFileWriter;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The files are as version 1 wrote them. */
class LedgerTest {
  @TempDir Path directory;

  private static Ledger read(String name) throws IOException {
    return Json.read(
            Path.of("src/test/resources/states-v1", name),
            RollingFileWriter.Stored.class,
            Ledger.VERSION)
        .ledger();
  }

  private TableStates statesOf(Ledger ledger) throws IOException {
    TableStates states = new TableStates();
    states.replace(
        ledger.records(
            new TableMap(
                ReplicatParameters.read(
                    Samples.parameterFile(directory, "MAP public.*, TARGET sent.*;"), "g"),
                "shop",
                "pgtrail")),
        null);
    return states;
  }

  @Test
  void aSnapshotOfVersionOneHoldsChangesBackUntilTheCheckpointHasPassedIt() throws IOException {
    Ledger ledger = read("first-load.ledger");
    Lsn snapshot = Lsn.parse("0/1955A20");
    assertThat(ledger.next(null, statesOf(ledger)).snapshotsBySource())
        .isEqualTo(Map.of(16391, snapshot));
    assertThat(
            ledger
                .next(
                    new Checkpoint(UUID.randomUUID(), TrailPosition.START, snapshot, null),
                    statesOf(ledger))
                .tables())
        .isEmpty();
  }

  @Test
  void aTableThatNeededALoadStillDoes() throws IOException {
    Ledger old = read("needs-load.ledger");
    Ledger rewritten =
        Json.decode(
            Json.encode(old.next(old.checkpoint(), statesOf(old))),
            Ledger.class,
            Ledger.VERSION,
            "the ledger");
    assertThat(rewritten.checkpoint()).isEqualTo(old.checkpoint());
    assertThat(statesOf(rewritten).all())
        .singleElement()
        .satisfies(
            record -> {
              assertThat(record.target()).hasToString("sent.late");
              assertThat(record.state().needsLoadFor(TableState.Cause.NOT_IN_TRAIL)).isTrue();
            });
  }
}
