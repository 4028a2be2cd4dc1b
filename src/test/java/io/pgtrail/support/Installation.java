package io.pgtrail.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.command.Prompts;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.main.ForegroundStage;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.GroupThread;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ConditionTimeoutException;

/** A pgtrail home, with its shell and its running groups. Closing it ends them all. */
public final class Installation implements AutoCloseable {
  private final Home home = new Home(Scratch.directory("pgtrail-home-"), System.getenv());
  private final Map<String, Running> foreground = new ConcurrentHashMap<>();
  private final Map<String, String> environment = new HashMap<>();
  private Runner runner = Runner.PROCESSES;

  public static ConditionFactory await() {
    return Awaitility.await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        // Most looks open a connection, which would take the processor from what is being waited
        // for.
        .pollInterval((looks, previous) -> Duration.ofMillis(Math.min(200, 20L * looks)))
        .atMost(Duration.ofSeconds(Integer.getInteger("pgtrail.test.patienceSeconds", 180)));
  }

  public Home home() {
    return home;
  }

  public Path path(String relative) {
    return home.resolve(relative);
  }

  public void write(String relative, String text) {
    Scratch.unchecked(
        () ->
            Files.writeString(
                Files.createDirectories(path(relative).getParent()).resolve(path(relative)), text));
  }

  public String read(String relative) {
    return Scratch.unchecked(
        () ->
            Files.exists(path(relative))
                ? new String(Files.readAllBytes(path(relative)), UTF_8)
                : "");
  }

  /** For the processes that are started from now on. */
  public void setEnvironment(String name, String value) {
    environment.put(name, value);
  }

  /** Applies to the groups that are started from now on. */
  public void runGroupsAs(Runner chosen) {
    runner = chosen;
  }

  /** Runs a script in this JVM, which saves starting one. */
  public Ran attempt(String commands) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    Session session =
        new Session(home, Output.text(new PrintStream(printed, true, UTF_8)), Prompts.NONE);
    session.runAll(commands.lines().iterator());
    return new Ran(session.hasFailed() ? 1 : 0, printed.toString(UTF_8));
  }

  public String shell(String commands) {
    return attempt(commands).orFail();
  }

  /** The launch script, with these arguments. */
  public ProcessBuilder command(String... arguments) {
    ProcessBuilder command = new ProcessBuilder(System.getProperty("pgtrail.launcher"));
    command.command().addAll(List.of(arguments));
    command.environment().put("PGTRAIL_HOME", home.toString());
    command.environment().putAll(environment);
    return command;
  }

  /** Runs a group in the foreground, as a service manager would, unless it runs already. */
  public void start(String kind, String group) {
    if (runner == Runner.PROCESSES) {
      startAs(group, kind, group);
    } else {
      foreground.computeIfAbsent(
          group, unused -> Scratch.unchecked(() -> startThread(kind, group)));
    }
  }

  private Running startThread(String kind, String group) throws IOException {
    assertThat(environment)
        .as("environment variables, which only a process can be given")
        .isEmpty();
    return new Running.AsThread(
        GroupThread.start(
            home,
            GroupKind.valueOf(kind.toUpperCase(Locale.ROOT)),
            new GroupName(group),
            new ForegroundStage(),
            new PrintStream(Files.newOutputStream(path(group + ".stderr")), true, UTF_8)));
  }

  /** It then goes by the name mgr. */
  public void startManager() {
    startAs("mgr", "manager");
  }

  /** Runs the launch script in the background, under a name for the methods here. */
  public void startAs(String group, String... arguments) {
    foreground.computeIfAbsent(
        group,
        unused ->
            Scratch.unchecked(
                () ->
                    new Running.AsProcess(
                        command(arguments)
                            .redirectErrorStream(true)
                            .redirectOutput(path(group + ".stderr").toFile())
                            .start())));
  }

  public boolean isAlive(String group) {
    return foreground.containsKey(group) && foreground.get(group).isAlive();
  }

  /** Whether it has ended by itself, and nobody has waited for that yet. */
  public boolean hasEnded(String group) {
    return foreground.containsKey(group) && !foreground.get(group).isAlive();
  }

  public String stderr(String group) {
    return read(group + ".stderr");
  }

  public long pid(String group) {
    return foreground.get(group).process().pid();
  }

  /** A figure of Linux's about the process's memory, such as VmRSS. */
  public long megabytes(String group, String figure) {
    return read("/proc/" + pid(group) + "/status")
        .lines()
        .filter(line -> line.startsWith(figure + ":"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) >> 10)
        .findFirst()
        .orElse(0);
  }

  /** SIGKILL. */
  public void kill(String group) {
    Running running = foreground.get(group);
    if (running != null) {
      running.process().destroyForcibly().onExit().join();
      foreground.remove(group);
    }
  }

  /** Sends SIGTERM, or asks a thread to stop, which must end the group cleanly. */
  public void stop(String group) {
    interrupt(group).orFail();
  }

  /**
   * As Ctrl-C would, but by SIGTERM: a process in the background may have been started with SIGINT
   * ignored.
   */
  public Ran interrupt(String group) {
    foreground.get(group).requestStop();
    return awaitExit(group);
  }

  public Ran awaitExit(String group) {
    await().alias(group + " to exit").until(() -> !foreground.get(group).isAlive());
    return new Ran(foreground.remove(group).exitStatus(), stderr(group));
  }

  public void awaitWhileRunning(String what, Callable<Boolean> holds) {
    try {
      await()
          .alias(what)
          .until(
              () -> {
                requireRunning();
                return holds.call();
              });
    } catch (ConditionTimeoutException e) {
      throw new AssertionError(
          e.getMessage()
              + foreground.keySet().stream()
                  .map(group -> stderr(group) + foreground.get(group).threads())
                  .collect(joining("\n", "\n", "")),
          e);
    }
  }

  public void requireRunning() {
    foreground.forEach(
        (group, running) -> {
          if (!running.isAlive()) {
            throw new AssertionError(group + " has ended:\n" + stderr(group));
          }
        });
  }

  public void awaitMessage(String group, String text) {
    awaitWhileRunning(
        group + " to say " + text,
        () -> read("dirrpt/" + group.toUpperCase(Locale.ROOT) + ".rpt").contains(text));
  }

  /** The files of the home that hold this text. */
  public List<Path> filesHolding(String text) throws IOException {
    try (Stream<Path> files = Files.walk(home.root())) {
      return files
          .filter(Files::isRegularFile)
          .filter(file -> read(file.toString()).contains(text))
          .toList();
    }
  }

  @Override
  public void close() {
    foreground.values().forEach(Running::discard);
    List.copyOf(foreground.keySet()).forEach(this::awaitExit);
    // Manager comes first, or it would start the others again.
    List<Path> locks = new ArrayList<>(List.of(path("dirpcs/MGR.lock")));
    Scratch.unchecked(() -> Home.list(path("dirpcs"))).stream()
        .filter(file -> file.toString().endsWith(".lock"))
        .forEach(locks::add);
    for (Path lock : locks) {
      await()
          .until(
              () -> {
                OptionalLong holder = ExclusiveLock.holder(lock);
                holder.stream()
                    .filter(pid -> pid != 0 && pid != ProcessHandle.current().pid())
                    .forEach(
                        pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));
                return holder.isEmpty();
              });
    }
    // A target has room for few replication origins.
    attempt("DELETE REPLICAT * !");
    Scratch.delete(home.root());
  }
}
