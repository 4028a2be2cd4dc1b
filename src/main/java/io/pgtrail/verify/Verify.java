package io.pgtrail.verify;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Difference;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Lane;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Pipe;
import io.pgtrail.copy.Share;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.params.TablePattern;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Compares a Replicat's target with its source, through the mapping, while both are live. It
 * changes no row.
 */
public final class Verify {
  private static final int MOST_ROUNDS = 4;

  /**
   * How a table compares.
   *
   * @param key the columns that rows are shown by; empty if by all
   * @param remark what was not compared, or why nothing was
   */
  public record Verdict(
      TableName table,
      boolean equal,
      long rows,
      List<String> key,
      List<Difference.Rows> differences,
      boolean wasCompared,
      @Nullable String remark) {}

  /**
   * {@code isExact} is false if the Replicat did not run, so that changes on their way show as
   * differences.
   */
  public record Report(List<Verdict> tables, Lsn lsn, boolean isExact) {}

  private final Link link;
  private final Gauge gauge;
  private final Map<TableName, Verdict> verdicts = new ConcurrentHashMap<>();
  private final Queue<Part.Changed> changed = new ConcurrentLinkedQueue<>();
  private boolean isExact = true;
  private Lsn lsn = Lsn.ZERO;

  private Verify(Link link, Gauge gauge) {
    this.link = link;
    this.gauge = gauge;
  }

  public static Report run(Link link, @Nullable TablePattern tables, int lanes, Gauge gauge)
      throws IOException {
    Verify verify = new Verify(link, gauge);
    return link.withSessions(
        "verify",
        false,
        (source, session) -> {
          for (int round = 1; round == 1 || !verify.changed.isEmpty(); round++) {
            if (round > MOST_ROUNDS) {
              throw verify.changed.element();
            }
            verify.changed.clear();
            verify.round(source, session, tables, lanes, round == 1);
          }
          return new Report(
              verify.verdicts.values().stream()
                  .sorted(Comparator.comparing(verdict -> verdict.table().toString()))
                  .toList(),
              verify.lsn,
              verify.isExact);
        });
  }

  private void round(
      Connection source,
      ApplySession session,
      @Nullable TablePattern tables,
      int lanes,
      boolean isFirst)
      throws SQLException, IOException {
    gauge.begin("Looking at the tables", 0);
    TableStates states = link.control(session.connection()).states();
    states.reload();
    Unit.All all = Unit.of(link, source, session, states);
    if (isFirst && tables == null) {
      all.missed().forEach(missed -> link.notices().tell(Code.LEFT_OUT, missed.text()));
    }
    if (isFirst && all.units().stream().noneMatch(unit -> unit.matches(tables))) {
      throw Unit.noneMatches(link, tables);
    }
    Planner planner = new Planner(link.map(), session);
    IdentityHashMap<Unit, List<Pipe>> compared = new IdentityHashMap<>();
    for (Unit unit : all.units()) {
      if (unit.matches(tables) && !verdicts.containsKey(unit.target())) {
        if (unit.isHistory() || !unit.takesRows()) {
          conclude(
              unit,
              true,
              "Not compared: it " + (unit.isHistory() ? "is a history." : "gets no inserts."));
        } else {
          Unit readable = unit.readable(source, link.source());
          compared.put(readable, readable.pipes(planner));
        }
      }
    }
    session.connection().rollback();
    gauge.begin("Waiting for the Replicat to reach the source's snapshot", 0);
    try (Alignment alignment = Alignment.take(link, source)) {
      isExact &= alignment.isExact();
      lsn = alignment.source().lsn();
      alignment.target().enter(session.connection());
      states.reload();
      List<Crew.Job> jobs = new ArrayList<>();
      for (Unit unit :
          compared.keySet().stream()
              .sorted(Comparator.comparingLong(one -> -one.pages()))
              .toList()) {
        Optional<TableStates.Entry> waiting =
            states.notLive().stream()
                .filter(entry -> unit.oids().contains(entry.oid()))
                .findFirst();
        if (waiting.isPresent()) {
          conclude(unit, false, states.warning(waiting.get()));
        } else {
          List<Share> shares =
              Share.of(unit, requireNonNull(compared.get(unit)), alignment.source(), states);
          jobs.add(lane -> compare(unit, shares, alignment, lane));
        }
      }
      session.connection().rollback();
      gauge.begin(
          "Comparing", compared.keySet().stream().mapToLong(unit -> unit.pages() + 1).sum());
      Crew.run(link, "verify", false, lanes, jobs);
    }
  }

  private void conclude(Unit unit, boolean equal, String remark) {
    verdicts.put(
        unit.target(), new Verdict(unit.target(), equal, 0, List.of(), List.of(), false, remark));
  }

  /**
   * The source's tables stay locked to the end, so the Replicat cannot get a TRUNCATE, which the
   * target's snapshot would see.
   */
  private void compare(Unit unit, List<Share> shares, Alignment alignment, Lane lane)
      throws SQLException, IOException {
    alignment.source().enter(lane.source());
    alignment.target().enter(lane.target().connection());
    long rows = 0;
    List<Difference.Rows> differences = new ArrayList<>();
    try {
      for (Share share : shares) {
        Difference difference = new Difference(lane, share);
        if (Hashes.canCompare(share)) {
          Hashes hashes = new Hashes(lane, share);
          rows += hashes.compare();
          if (!hashes.isEqual()) {
            difference.fetch(alignment.source(), hashes::inDifferingRanges);
            differences.addAll(difference.find(hashes.inDifferingRanges(null)));
          }
        } else {
          rows += difference.fetch(alignment.source(), pipe -> "true");
          differences.addAll(difference.find("true"));
        }
      }
    } catch (Part.Changed table) {
      changed.add(table);
      return;
    }
    gauge.add(unit.pages() + 1, rows);
    Share first = shares.get(0);
    verdicts.put(
        unit.target(),
        new Verdict(
            unit.target(),
            differences.isEmpty(),
            rows,
            first.key().stream().map(field -> field.column().name()).toList(),
            differences,
            true,
            first.ownsExtraRows()
                ? null
                : "Extra rows were not looked for: it "
                    + (first.rival() == null
                        ? "keeps deleted rows."
                        : "is also fed by " + first.rival() + ".")));
  }
}
