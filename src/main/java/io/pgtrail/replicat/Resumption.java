package io.pgtrail.replicat;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.InputTrail;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds where a session resumes: at the checkpoint, or where START or ALTER has ordered. The
 * order's ID commits with the checkpoint, so a crash cannot make a group skip twice.
 */
record Resumption(
    InputTrail input,
    Groups groups,
    Group group,
    Applier applier,
    RetentionMark retentionMark,
    DiscardFile discards,
    Notices notices) {

  /** Returns a reader that stands at the committed checkpoint; null if a stop came first. */
  @Nullable TrailReader resume(TrailHeader header) throws IOException {
    Checkpoint stored = applier.checkpoint();
    Group saved = groups.require(null, group.name());
    StartPoint order = saved.start();
    if (order != null && stored != null && order.id().equals(stored.startId())) {
      groups.save(saved.havingObeyed(order));
      order = null;
    } else if (order == null
        && stored != null
        && saved.obeyed() != null
        && !saved.obeyed().equals(stored.startId())) {
      throw wentBackPastOrder(stored);
    }
    Checkpoint from = origin(stored, order, header);
    TrailPosition reached = retentionMark.position();
    retentionMark.keep(from.position());
    if (order == null && stored != null && from.position().isBefore(reached)) {
      requireTrailBackTo(from.position(), reached);
    }
    TrailReader reader = input.awaitReader(from.position());
    if (reader == null) {
      return null;
    }
    try {
      return applyStartPoint(reader, stored, from, order);
    } catch (IOException | RuntimeException e) {
      reader.close();
      throw e;
    }
  }

  private Fault wentBackPastOrder(Checkpoint stored) {
    String title = group.title();
    return new Fault(
        Code.TRAIL_MISMATCH,
        "The target's checkpoint, at %s, does not know that %s was last told to skip or to begin elsewhere, as after a failover or a restore. Going on could apply what was passed over."
            .formatted(input.trail().describe(stored.position()), title),
        "Say again where it is to begin. To apply all from that checkpoint on, run ALTER %s, EXTSEQNO %s, EXTRBA %s."
            .formatted(title, stored.position().sequence(), stored.position().rba()));
  }

  private void requireTrailBackTo(TrailPosition checkpoint, TrailPosition reached)
      throws IOException {
    String title = group.title();
    String problem =
        "The target has gone back, as after a failover or a restore: its checkpoint is at %s, and %s had got to %s."
            .formatted(input.trail().describe(checkpoint), title, input.trail().describe(reached));
    if (!Files.exists(input.trail().file(checkpoint.sequence()))) {
      // The mark is restored, so that the next start fails alike and purging can continue.
      retentionMark.moveNow(reached);
      throw new Fault(
          Code.TRAIL_FILE_MISSING,
          problem + " The trail no longer reaches back that far.",
          "Put the purged files back. Or run ALTER %1$s, BEGIN NOW, then START it, and LOAD %1$s, REPLACE."
              .formatted(title));
    }
    notices.tell(Code.REPOSITIONED, problem + " What it has lost is applied again.");
  }

  private Checkpoint origin(
      @Nullable Checkpoint stored, @Nullable StartPoint order, TrailHeader header)
      throws IOException {
    String title = group.title();
    if (order != null && order.adopts()) {
      return Adoption.origin(group, stored, order, header);
    }
    if (stored != null && !stored.incarnation().equals(header.incarnation())) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "The target's checkpoint for %s is in another trail than the present %s."
              .formatted(title, input.trail()),
          "If another host has adopted the group, DELETE it here. If another home merely has a group of this name, rename one. If the trail was begun anew, DELETE %s !, copy the tables afresh, and add it again."
              .formatted(title));
    }
    if (order != null && order.position() != null) {
      return new Checkpoint(header.incarnation(), order.position(), Lsn.ZERO, null);
    }
    if (stored == null) {
      if (retentionMark.hasMoved()) {
        throw new Fault(
            Code.CHECKPOINT_TABLE,
            "The target has no checkpoint for %s, which had got to %s. Starting over could apply changes twice."
                .formatted(title, input.trail().describe(retentionMark.position())),
            "Check that the login names the right target. If that was emptied on purpose, DELETE %s and add it again."
                .formatted(title));
      }
      return new Checkpoint(header.incarnation(), TrailPosition.START, Lsn.ZERO, null);
    }
    return stored;
  }

  private @Nullable TrailReader applyStartPoint(
      TrailReader reader, @Nullable Checkpoint stored, Checkpoint from, @Nullable StartPoint order)
      throws IOException {
    input.progress().working();
    Checkpoint checkpoint = from;
    if (order != null) {
      notices.tell(Code.REPOSITIONED, "Beginning " + order.describe() + ".");
      input.progress().forgetCompleteness();
      if (order.adopts()) {
        if (!new Adoption(input, applier).skipApplied(reader, from.lsn())) {
          reader.close();
          return null;
        }
      } else if (order.skip() instanceof StartPoint.Skip.NextTransaction) {
        discardTransaction(reader);
      } else if (!skipToStartPoint(reader, order)) {
        reader.close();
        return null;
      } else if (!from.position()
          .equals(stored == null ? TrailPosition.START : stored.position())) {
        applier.doubtAll(lsnAt(reader, stored));
      }
      boolean hasOtherSource = !order.adopts() && hasOtherSource(reader, stored);
      if (hasOtherSource) {
        applier.beginSource(false);
      }
      checkpoint =
          new Checkpoint(
              from.incarnation(),
              reader.position(),
              hasOtherSource ? Lsn.ZERO : from.lsn(),
              order.id());
    }
    if (!checkpoint.equals(stored)) {
      applier.commit(checkpoint);
      input.progress().changeCounters().commit();
    }
    retentionMark.moveNow(applier.durable());
    if (order != null) {
      groups.save(groups.require(null, group.name()).havingObeyed(order));
    }
    input.progress().checkpointed(checkpoint.lsn(), checkpoint.position());
    notices.tell(
        Code.PROCESS_EVENT, "Reading from " + input.trail().describe(checkpoint.position()) + ".");
    return reader;
  }

  /**
   * Whether an order has taken the group across a change of the source. A purged file may have had
   * any.
   */
  private boolean hasOtherSource(TrailReader reader, @Nullable Checkpoint stored)
      throws IOException {
    int sequence = stored == null ? -1 : stored.position().sequence();
    int epoch =
        input.trail().sequences().contains(sequence)
            ? TrailFile.headerOf(input.trail(), sequence).epoch().number()
            : 0;
    return stored != null && epoch != reader.header().epoch().number();
  }

  /** Skips to the order's first transaction. Returns false if the group is stopped first. */
  private boolean skipToStartPoint(TrailReader reader, StartPoint order) throws IOException {
    Predicate<Event> gate = order.gate();
    Lsn lastPassed = null;
    while (!(order.skip() instanceof StartPoint.Skip.Nothing)) {
      TrailReader.Mark before = reader.mark();
      TrailRecord record =
          input.await("The trail to reach the place where the group is to begin.", reader::next);
      if (record == null) {
        return false;
      }
      if (gate.test(record.event())) {
        reader.reset(before);
        break;
      }
      if (record.event() instanceof Event.Begin begin) {
        lastPassed = begin.commitLsn();
      }
    }
    if (lastPassed != null) {
      applier.doubtAll(lastPassed);
    }
    return true;
  }

  /** Returns the LSN of the reader's next record, or the checkpoint's if that is later. */
  private static Lsn lsnAt(TrailReader reader, @Nullable Checkpoint stored) throws IOException {
    TrailReader.Mark place = reader.mark();
    TrailRecord next = reader.next();
    reader.reset(place);
    Lsn lsn = next == null ? Lsn.ZERO : Adoption.lsnOf(next.event());
    return stored == null ? lsn : lsn.max(stored.lsn());
  }

  /** Discards the next transaction. It never waits for one, which the operator has not seen. */
  private void discardTransaction(TrailReader reader) throws IOException {
    Lsn lsn = Lsn.ZERO;
    Set<TableDefinition> changed = new HashSet<>();
    for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
      Event event = record.event();
      if (event instanceof Event.NewSource) {
        break;
      }
      if (event instanceof Event.Begin begin) {
        lsn = begin.commitLsn();
        applier.apply(List.of(record));
      } else if (event instanceof RowChange || event instanceof Event.Truncate) {
        discards.write(record, lsn, "SKIPTRANSACTION");
        changed.addAll(event.tables());
        TableName table = event.tables().get(0).name();
        ChangeCounters.Flow flow = new ChangeCounters.Flow(null, table, table);
        input.progress().changeCounters().counter(flow).count(ChangeCounters.Measure.DISCARDS);
      } else if (event instanceof Event.Ddl ddl) {
        discards.write(record, lsn, "SKIPTRANSACTION");
        changed.addAll(DdlCommand.of(ddl).tables());
      } else if (event instanceof Event.Snapshot images && images.complete()) {
        applier.apply(List.of(record.with(new Event.NeedsLoad(images.table()))));
      } else if (event instanceof Event.NeedsLoad) {
        applier.apply(List.of(record));
      } else if (event instanceof Event.Commit) {
        for (TableDefinition table : changed) {
          applier.doubt(table, lsn);
        }
        discards.sync();
        notices.tell(
            Code.REPOSITIONED,
            "Skipped the transaction that committed at LSN %s. Its changes are in %s."
                .formatted(lsn, discards.path()));
        return;
      }
    }
    groups.clearStart(group.name());
    throw new Fault(
        Code.BAD_POSITION,
        "There is no transaction to skip: " + group.title() + " is at the end of its trail.",
        "START it without SKIPTRANSACTION.");
  }
}
