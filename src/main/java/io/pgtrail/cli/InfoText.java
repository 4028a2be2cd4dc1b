package io.pgtrail.cli;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.GroupView;
import io.pgtrail.admin.Monitor;
import io.pgtrail.change.Micros;
import io.pgtrail.home.GroupKind;
import io.pgtrail.postgres.Slot;
import io.pgtrail.process.Log;
import io.pgtrail.trail.TrailPosition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * The shapes of INFO and LAG. Monitors parse them by field and by offset, so they do not change.
 */
final class InfoText {
  static final String ALL_HEADING =
      "Program     Status      Group       Lag at Chkpt  Time Since Chkpt\n";

  private static final String INDENT = " ".repeat(21);

  private InfoText() {}

  /** Exactly five fields, or two for Manager. */
  static String summaryLine(GroupView view) {
    if (view.kind() == GroupKind.MANAGER) {
      return format("%-11s %s", view.kind(), view.state());
    }
    return format(
        "%-11s %-11s %-11s %-13s %s",
        view.kind(),
        view.state(),
        view.name(),
        clock(view.lagSeconds()),
        clock(view.secondsSinceCheckpoint()));
  }

  static String group(GroupView view) {
    Instant started = view.lastStarted();
    List<String> lines = new ArrayList<>();
    lines.add(
        format(
            "%-10s %-9s %-12s %s   Status %s",
            view.kind(),
            view.name(),
            started == null ? "Initialized" : "Last Started",
            Log.time(requireNonNullElse(started, view.added()))
                .substring(0, "yyyy-mm-dd hh:mm".length()),
            view.state()));
    lines.add(
        labelled(
            "Checkpoint Lag",
            clock(view.lagSeconds())
                + " (updated "
                + clock(view.secondsSinceCheckpoint())
                + " ago)"));
    if (view.pid() != null) {
      lines.add(labelled("Process ID", view.pid()));
    }
    lines.add(readCheckpoint(view));
    if (view.waitingFor() != null) {
      lines.add(labelled("Waiting For", view.waitingFor()));
    }
    view.warnings().forEach(warning -> lines.add(labelled("Warning", warning)));
    if (view.failure() != null) {
      lines.add(labelled("Cause", view.failure()));
    }
    return String.join("\n", lines);
  }

  private static String readCheckpoint(GroupView view) {
    Instant time = view.completeThrough();
    String when = time == null ? "First Record" : preciseTime(time);
    String trail = view.trail();
    if (trail == null) {
      return labelled(
          "VAM Read Checkpoint", when + (view.lsn() == null ? "" : "\nLSN " + view.lsn()));
    }
    TrailPosition position = requireNonNullElse(view.position(), TrailPosition.START);
    return labelled(
        "Log Read Checkpoint",
        format("File %s%09d\n%s  RBA %d", trail, position.sequence(), when, position.rba()));
  }

  static String slot(Monitor.SlotView view) {
    Slot slot = view.slot();
    if (slot == null) {
      return labelled(
          "Replication Slot",
          view.name() + " in database " + view.database() + "\n" + view.problem());
    }
    String state =
        slot.invalidation() != null
            ? "invalid (" + slot.invalidation() + ")"
            : slot.activePid() == 0 ? "inactive" : "active with PID " + slot.activePid();
    return String.join(
        "\n",
        labelled(
            "Replication Slot", view.name() + " is " + state + " in database " + view.database()),
        labelled("Slot Restart LSN", requireNonNullElse(slot.restartLsn(), "none")),
        labelled("Slot Flush LSN", requireNonNullElse(slot.confirmedLsn(), "none")),
        labelled("Current Log Position", slot.walEnd()),
        labelled("WAL Retained", format("%.1f MB", view.retainedBytes() / (double) (1 << 20))));
  }

  static String lag(GroupView view) {
    String text =
        "Sending GETLAG request to "
            + view.title()
            + " ...\nLast record lag "
            + view.lagSeconds()
            + " seconds.";
    if (view.waitingFor() != null) {
      return text + "\nWaiting for: " + view.waitingFor();
    }
    return view.atEnd() ? text + "\nAt EOF, no more records to process" : text;
  }

  static String labelled(String label, Object value) {
    return format("%-20s %s", label, value.toString().replace("\n", "\n" + INDENT));
  }

  static String preciseTime(Instant time) {
    return format("%s.%06d", Log.time(time), Micros.of(time) % 1_000_000);
  }

  /** Hours do not wrap. */
  static String clock(long seconds) {
    return format("%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
  }

  /** The same digits and decimal point whatever the operator's locale. */
  @SuppressWarnings("AnnotateFormatMethod")
  static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
