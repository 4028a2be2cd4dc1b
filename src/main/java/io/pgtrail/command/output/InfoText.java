package io.pgtrail.command.output;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.Micros;
import io.pgtrail.postgres.Slot;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.status.State;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailPosition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Formats INFO and LAG. Monitors parse them by field and offset, so the layout must not change. */
public final class InfoText {
  private static final int GROUP_WIDTH = 11;

  private static final String INDENT = " ".repeat(21);

  private InfoText() {}

  /** Returns the width of INFO ALL's column of names, which grows only for a longer name. */
  public static int groupWidth(List<GroupView> views) {
    return Math.max(
        GROUP_WIDTH, views.stream().mapToInt(view -> view.name().value().length()).max().orElse(0));
  }

  public static String summaryHeading(int groupWidth) {
    return "Program     Status      "
        + StringUtils.rightPad("Group", groupWidth)
        + " Lag at Chkpt  Time Since Chkpt\n";
  }

  /** Monitors expect exactly five fields in this line, or two for Manager. */
  public static String summaryLine(GroupView view, int groupWidth) {
    if (view.kind() == GroupKind.MANAGER) {
      return format("%-11s %s", view.kind(), view.state());
    }
    return format(
        "%-11s %-11s %s %-13s %s",
        view.kind(),
        view.state(),
        StringUtils.rightPad(view.name().value(), groupWidth),
        lagClock(view),
        clock(view.secondsSinceCheckpoint()));
  }

  /** Formats a running group's line of SEND MANAGER CHILDSTATUS. */
  public static String child(GroupView view) {
    return format(
        "%-10s %-10s %-10s PID %d",
        view.kind(), view.name(), view.state(), requireNonNull(view.pid()));
  }

  public static String group(GroupView view) {
    Instant started = view.lastStarted();
    String minute =
        Log.time(requireNonNullElse(started, view.added()))
            .substring(0, "yyyy-mm-dd hh:mm".length());
    String event = started == null ? "Initialized" : "Last Started";
    String age = clock(view.secondsSinceCheckpoint());
    List<String> lines = new ArrayList<>();
    lines.add(
        format(
            "%-10s %-9s %-12s %s   Status %s",
            view.kind(), view.name(), event, minute, view.state()));
    lines.add(labelled("Checkpoint Lag", lagClock(view) + " (updated " + age + " ago)"));
    if (view.delaySeconds() != null) {
      lines.add(
          labelled("Apply Delay", clock(view.delaySeconds()) + ", which the lag does not count"));
    }
    if (view.pid() != null) {
      lines.add(labelled("Process ID", view.pid()));
    }
    lines.add(readCheckpoint(view));
    if (view.waitingFor() != null) {
      lines.add(labelled("Waiting For", view.waitingFor()));
    }
    if (view.willBegin() != null) {
      lines.add(labelled("Will Begin", view.willBegin()));
    }
    if (view.tables() != null && !counts(view.tables()).isEmpty()) {
      lines.add(labelled("Tables", counts(view.tables())));
    }
    view.tasks().forEach(task -> lines.add(labelled("Last " + task.kind(), outcome(task))));
    view.warnings().forEach(warning -> lines.add(labelled("Warning", warning)));
    if (view.failure() != null) {
      lines.add(labelled("Cause", view.failure()));
    }
    return String.join("\n", lines);
  }

  private static String counts(TableSummary tables) {
    return Stream.of(
            Map.entry("live", tables.live()),
            Map.entry("unproven", tables.unproven()),
            Map.entry("waiting for a load", tables.needingLoad()),
            Map.entry("being loaded", tables.loading()),
            Map.entry("retired", tables.retired()))
        .filter(count -> count.getValue() > 0)
        .map(count -> count.getValue() + " " + count.getKey())
        .collect(joining(", "));
  }

  private static String outcome(TaskLog.Outcome task) {
    String when = Log.time(requireNonNullElse(task.ended(), task.began()));
    String cause = requireNonNullElse(task.failure(), "").lines().findFirst().orElse("");
    return switch (task.status()) {
      case DONE -> "done " + when;
      case RUNNING -> "running since " + when + (task.step().isEmpty() ? "" : ": " + task.step());
      case FAILED -> "failed " + when + ": " + cause;
    };
  }

  public static String lagClock(GroupView view) {
    return view.lagKnown() ? clock(view.lagSeconds()) : "unknown";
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

  public static String slot(Monitor.SlotView view) {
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
        labelled("WAL Retained", format("%.1f MB", view.retainedBytes() / (double) (1 << 20)))
            + (view.warning() == null ? "" : "\n" + labelled("Warning", view.warning())));
  }

  public static String manager(GroupView view, int port) {
    String state =
        view.pid() == null
            ? "Manager is DOWN!"
            : "Manager is running (IP port " + port + ", Process ID " + view.pid() + ").";
    return Stream.of(
            Stream.of(summaryLine(view, GROUP_WIDTH), state),
            view.warnings().stream().map(warning -> labelled("Warning", warning)),
            Stream.ofNullable(view.failure()).map(cause -> labelled("Cause", cause)))
        .flatMap(lines -> lines)
        .collect(joining("\n"));
  }

  public static String detail(
      @Nullable String description, List<Monitor.TrailView> trails, Monitor.Places files) {
    List<String> lines = new ArrayList<>();
    if (!trails.isEmpty()) {
      String row = "  %-40s %10s %12s %10s %s";
      lines.add("  Target Extract Trails:\n");
      lines.add(format(row, "Trail Name", "Seqno", "RBA", "Max MB", "Trail Type"));
      for (Monitor.TrailView trail : trails) {
        TrailPosition end = trail.end();
        String type = trail.remote() ? "RMTTRAIL" : "EXTTRAIL";
        lines.add(format(row, trail.path(), end.sequence(), end.rba(), trail.megabytes(), type));
      }
      lines.add("");
    }
    if (description != null) {
      lines.add(labelled("Description", description));
    }
    lines.add(labelled("Current directory", files.home()));
    lines.add(labelled("Report file", files.report()));
    lines.add(labelled("Parameter file", files.parameters()));
    lines.add(labelled("Checkpoint file", files.checkpoint()));
    lines.add(labelled("Process file", files.process()));
    lines.add(labelled("Error log", files.errorLog()));
    return String.join("\n", lines);
  }

  public static String checkpoints(GroupView view, List<Monitor.TrailView> trails) {
    String block = "\n%s Checkpoint #%d\n\n  Current Checkpoint:\n%s";
    StringBuilder text = new StringBuilder("Current Checkpoint Detail:\n");
    text.append(format(block, "Read", 1, readPosition(view).indent(4)));
    for (int i = 0; i < trails.size(); i++) {
      text.append(
          format(
              block, "Write", i + 1, place(trails.get(i).path(), trails.get(i).end()).indent(4)));
    }
    return text.toString().stripTrailing();
  }

  public static String status(GroupView view, List<Monitor.TrailView> trails) {
    String state =
        view.waitingFor() != null
            ? "Waiting for: " + view.waitingFor()
            : view.atEnd()
                ? "At EOF"
                : view.state() == State.STARTING ? "Starting" : "Processing data";
    StringBuilder text = new StringBuilder(view.title() + " (PID " + view.pid() + ")\n");
    text.append("  Current status: " + state + "\n");
    text.append("\n  Current read position:\n" + readPosition(view).indent(2));
    for (Monitor.TrailView trail : trails) {
      text.append("\n  Current write position:\n" + place(trail.path(), trail.end()).indent(2));
    }
    return text.toString().stripTrailing();
  }

  private static String readPosition(GroupView view) {
    String trail = view.trail();
    Instant time = view.completeThrough();
    return (trail == null
            ? ""
            : place(trail, requireNonNullElse(view.position(), TrailPosition.START)) + "\n")
        + "LSN: "
        + requireNonNullElse(view.lsn(), "Not available")
        + "\nTimestamp: "
        + (time == null ? "Not available" : preciseTime(time));
  }

  private static String place(String trail, TrailPosition position) {
    return format(
        "Sequence #: %d\nRBA: %d\nExtract Trail: %s", position.sequence(), position.rba(), trail);
  }

  public static String trail(Monitor.TrailView trail) {
    return format(
        """
              Extract Trail: %s
                    Extract: %s
                      Seqno: %d
                        RBA: %d
                  File Size: %dM\
        """,
        trail.path(), trail.writer(), trail.end().sequence(), trail.end().rba(), trail.megabytes());
  }

  public static String lag(GroupView view) {
    String lag = view.lagKnown() ? view.lagSeconds() + " seconds." : "unknown.";
    String text = "Sending GETLAG request to " + view.title() + "...\nLast record lag " + lag;
    if (view.waitingFor() != null) {
      return text + "\nWaiting for: " + view.waitingFor();
    }
    return view.atEnd() ? text + "\nAt EOF, no more records to process" : text;
  }

  public static String labelled(String label, Object value) {
    return format("%-20s %s", label, value.toString().replace("\n", "\n" + INDENT));
  }

  public static String preciseTime(Instant time) {
    return format("%s.%06d", Log.time(time), Micros.of(time) % 1_000_000);
  }

  /** Formats hh:mm:ss, where the hours may exceed 24. */
  static String clock(long seconds) {
    return format("%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
  }

  /**
   * Formats in the root locale, so that scripts see the same digits and decimal point everywhere.
   */
  @SuppressWarnings("AnnotateFormatMethod")
  public static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
