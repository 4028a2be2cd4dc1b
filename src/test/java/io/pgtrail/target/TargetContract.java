package io.pgtrail.target;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.replicat.Applier;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.replicat.ScriptedReplicat;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every kind of target has to do. A kind's test says how to reach it and read it back. */
public abstract class TargetContract {
  private static final TableName TABLE = ScriptedReplicat.TABLE.name();

  @TempDir Path directory;
  protected ScriptedReplicat replicat;

  /** The parameters that choose a new, empty target. */
  protected abstract String createTarget() throws Exception;

  /** The keys of the rows that a reader of the target sees, each as often as it has come. */
  protected abstract List<String> keys() throws Exception;

  @BeforeEach
  void deliverOneTransaction() throws Exception {
    replicat = new ScriptedReplicat(directory, "r" + UUID.randomUUID().toString().substring(0, 8));
    replicat.parameters(createTarget());
    replicat.append("1 2");
    replicat.run();
  }

  /** Opens a session of its own, which has committed nothing unless {@code work} does. */
  private void inSession(Work work) throws Exception {
    Replicat task = replicat.replicat();
    try (DiscardFile discards = task.discards();
        Applier applier = task.open(ScriptedReplicat.SOURCE, discards)) {
      work.run(applier);
    }
  }

  private interface Work {
    void run(Applier applier) throws Exception;
  }

  private void applyTheRestAndNoteIt(Applier applier) throws IOException {
    applier.apply(replicat.recordsFrom(applier.checkpoint().position()));
    applier
        .records()
        .update(
            List.of(TABLE),
            record ->
                record.after(
                    new TableEvent.RowsMissing(new Lsn(500), TableState.Cause.NOT_IN_TRAIL)));
  }

  private static boolean needsLoad(Applier applier) throws IOException {
    return applier.records().states().stateOf(TABLE).needsLoadFor(TableState.Cause.NOT_IN_TRAIL);
  }

  @Test
  void aNewSessionGoesOnAtTheCheckpoint() throws Exception {
    replicat.append("3", "4 5");
    replicat.run();
    assertThat(keys()).containsExactly("1", "2", "3", "4", "5");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBatchThatIsRolledBackOrAbandonedLeavesNothing(boolean rollsBack) throws Exception {
    replicat.append("3");
    inSession(
        applier -> {
          applyTheRestAndNoteIt(applier);
          if (rollsBack) {
            applier.rollBack();
            assertThat(needsLoad(applier)).isFalse();
            applier.commit(null);
          }
        });
    inSession(applier -> assertThat(needsLoad(applier)).isFalse());
    replicat.append("4");
    replicat.run();
    assertThat(keys()).containsExactly("1", "2", "3", "4");
  }

  @Test
  void rowsRecordsAndTheCheckpointCommitTogether() throws Exception {
    replicat.append("3");
    List<Checkpoint> committed = new ArrayList<>();
    inSession(
        applier -> {
          Checkpoint old = applier.checkpoint();
          applyTheRestAndNoteIt(applier);
          committed.add(
              new Checkpoint(
                  old.incarnation(), new TrailPosition(3, 44), new Lsn(120), UUID.randomUUID()));
          applier.commit(committed.get(0));
        });
    inSession(
        applier -> {
          assertThat(applier.checkpoint()).isEqualTo(committed.get(0));
          assertThat(needsLoad(applier)).isTrue();
        });
    assertThat(keys()).containsExactly("1", "2", "3");
  }

  @Test
  void aGroupThatIsForgottenHasNoCheckpointAndItsRowsStay() throws Exception {
    replicat.replicat().target().forget(ScriptedReplicat.SOURCE);
    inSession(applier -> assertThat(applier.checkpoint()).isNull());
    assertThat(keys()).containsExactly("1", "2");
  }
}
