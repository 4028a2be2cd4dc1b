package io.pgtrail.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Status;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Starts and ends the processes of groups in the background. They outlive whoever starts them. */
public record Launcher(Home home) {
  /** The launch script names itself here, so that every process gets the same JVM settings. */
  private static final String SCRIPT_PROPERTY = "pgtrail.launcher";

  private static final String KILLED = "killed";
  private static final Duration POLL = Duration.ofMillis(20);
  private static final Duration START_TIMEOUT = Duration.ofMinutes(2);

  /** A group with a backlog counts as started after it has worked for this long. */
  private static final Duration PROBATION = Duration.ofSeconds(2);

  /** Starts the group's process without waiting for it. */
  public Process spawn(Group group) throws IOException {
    GroupKind kind = group.kind();
    GroupName name = group.name();
    String script = System.getProperty(SCRIPT_PROPERTY);
    if (script == null) {
      throw new Fault(
          Code.GROUP_FAILED,
          "START does not know how to launch pgtrail.",
          "Run the shell through bin/pgtrail, not by java -jar.");
    }
    // setsid keeps the terminal's Ctrl-C and hang-up from reaching the group.
    List<String> command =
        new ArrayList<>(List.of(isOnPath("setsid") ? "setsid" : "nohup", script));
    Collections.addAll(command, "--home", home.toString(), "--background");
    command.add(kind.name().toLowerCase(Locale.ROOT));
    if (kind != GroupKind.MANAGER) {
      command.add(name.value());
    }
    Files.createDirectories(DurableFiles.directoryOf(output(name)));
    ProcessBuilder process = new ProcessBuilder(command);
    process.environment().keySet().retainAll(home.environment().keySet());
    return process
        .directory(home.root().toFile())
        .redirectInput(new File("/dev/null"))
        .redirectErrorStream(true)
        .redirectOutput(output(name).toFile())
        .start();
  }

  /** Returns once the group works, or waits for something that it names. Fails with its reason. */
  public Observed awaitStart(Group group, Process process) throws IOException {
    GroupName name = group.name();
    Instant deadline = Instant.now().plus(START_TIMEOUT);
    while (true) {
      boolean alive = process.isAlive();
      Observed seen = Observed.of(home, name);
      Status status =
          seen.status() != null && seen.status().pid() == process.pid() ? seen.status() : null;
      if (!alive) {
        return ended(group.title(), name, seen, status);
      }
      if (status != null && seen.isAlive() && (status.atEnd() || status.waitingFor() != null)) {
        return seen;
      }
      if (seen.state() == State.RUNNING
          && status != null
          && deadline.isAfter(Instant.now().plus(PROBATION))) {
        deadline = Instant.now().plus(PROBATION);
      }
      if (Instant.now().isAfter(deadline) && seen.isAlive()) {
        return seen;
      }
      LockSupport.parkNanos(POLL.toNanos());
    }
  }

  private Observed ended(String title, GroupName name, Observed seen, @Nullable Status own)
      throws IOException {
    if (own == null && seen.isAlive()) {
      // Someone else started it at the same moment.
      return seen;
    }
    if (own != null && own.state() == State.STOPPED) {
      // The group was a one-off task, and has already finished.
      return seen;
    }
    String reason =
        own != null && own.failure() != null
            ? own.failure()
            : new String(Files.readAllBytes(output(name)), UTF_8).strip();
    throw new Fault(
        Code.GROUP_FAILED,
        title + " did not start:\n" + reason,
        "Then start it again. VIEW REPORT " + name + " has the whole report.");
  }

  /** Asks for a clean stop, or kills; and waits until the process has ended. */
  public void end(GroupName name, boolean kill) throws IOException {
    Groups groups = new Groups(home);
    Instant deadline = Instant.now().plus(GroupProcess.STOP_GRACE.multipliedBy(2));
    long first = 0;
    for (OptionalLong pid = groups.runningPid(name);
        pid.isPresent() && (first == 0 || pid.getAsLong() == first);
        pid = groups.runningPid(name)) {
      // The pid in the lock file may be stale, so it is signalled only if the status file agrees.
      Status status = Status.read(home, name);
      if (first == 0
          && status != null
          && status.pid() == pid.getAsLong()
          && isSignalled(name, status, kill)) {
        first = pid.getAsLong();
      }
      if (Instant.now().isAfter(deadline)) {
        throw new Fault(
            Code.GROUP_FAILED,
            name + " (process " + pid.getAsLong() + ") has not ended.",
            "If it belongs to another user or to a service manager, stop it there. KILL %s ends it at once, and loses nothing."
                .formatted(name));
      }
      LockSupport.parkNanos(POLL.toNanos());
    }
  }

  /** Whether the group's last process was ended by KILL, which is no reason to start it again. */
  public boolean wasKilled(GroupName name, Observed seen) throws IOException {
    Path mark = home.processFile(name, KILLED);
    return seen.status() != null
        && Files.exists(mark)
        && Files.readString(mark).equals(seen.status().startedAt().toString());
  }

  private boolean isSignalled(GroupName name, Status status, boolean kill) throws IOException {
    if (kill) {
      DurableFiles.replaceUnsynced(
          home.processFile(name, KILLED), status.startedAt().toString().getBytes(UTF_8));
    }
    return ProcessHandle.of(status.pid())
        .map(process -> kill ? process.destroyForcibly() : process.destroy())
        .orElse(false);
  }

  /** This file takes the process's stdout and stderr. */
  private Path output(GroupName name) {
    return home.reportFile(name, "out");
  }

  private boolean isOnPath(String program) {
    return Arrays.stream(home.environment().getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .anyMatch(directory -> Files.isExecutable(Path.of(directory, program)));
  }
}
