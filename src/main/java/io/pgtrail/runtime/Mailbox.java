package io.pgtrail.runtime;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * How other processes ask a running group for something: a request file in dirpcs, which the group
 * answers with a reply file. Whoever may write in the home may ask. A request is taken at most
 * once, and one that nobody waits for any more is dropped.
 */
public final class Mailbox {
  private static final int VERSION = 1;
  private static final Duration TIMEOUT = Duration.ofSeconds(15);
  private static final String REQUEST = ".request";
  private static final String REPLY = ".reply";

  /** What a group can be asked. The names are those of the request files, and of SEND. */
  public enum Action {
    STATS,
    REPORT,
    PARAMETERS,
    SPOOLED,
    GETTCPSTATS,
    GETPORTINFO,
    PORT,
    GETPURGEOLDEXTRACTS,
    HANDLECOLLISIONS,
    NOHANDLECOLLISIONS
  }

  /** The argument of STATS that begins the LATEST period anew. */
  public static final String RESET = "RESET";

  /**
   * The file that asks. The action is text, so that a later release's gets a refusal and not
   * silence.
   */
  public record Request(int version, String action, String argument, Instant expires) {}

  /** The file that answers: words, figures, or why there are none. */
  public record Reply(
      int version,
      String text,
      List<Statistics.Entry> statistics,
      @Nullable Code code,
      String remedy) {}

  /** Answers on the thread that reads the mailbox, which is not the stage's. */
  @FunctionalInterface
  public interface Handler {
    String answer(String argument) throws IOException;
  }

  private final Path directory;
  private final Group group;
  private final Map<String, Handler> handlers = new ConcurrentHashMap<>();

  public Mailbox(Home home, Group group) {
    this.directory = home.resolve("dirpcs");
    this.group = group;
  }

  public void on(Action action, Handler handler) {
    handlers.put(action.name(), handler);
  }

  /** Answers what is waiting. STATS needs no handler, since every group has statistics. */
  void serve(Statistics statistics) throws IOException {
    // File.list costs a fraction of Files.list, and this is much of what an idle group does.
    for (String name : ArrayUtils.nullToEmpty(directory.toFile().list())) {
      if (name.endsWith(REQUEST) && name.startsWith(group.name() + ".")) {
        Path file = directory.resolve(name);
        Request request = take(file);
        if (request != null && request.expires().isAfter(Instant.now())) {
          DurableFiles.replaceUnsynced(
              file.resolveSibling(name.replace(REQUEST, REPLY)),
              Json.encode(answer(request, statistics)));
        }
      }
    }
  }

  private static @Nullable Request take(Path file) throws IOException {
    try {
      return Json.read(file, Request.class, VERSION);
    } catch (Fault unreadable) {
      return null;
    } finally {
      Files.deleteIfExists(file);
    }
  }

  private Reply answer(Request request, Statistics statistics) {
    try {
      if (request.action().equals(Action.STATS.name())) {
        Reply reply = new Reply(VERSION, "", statistics.entries(), null, "");
        if (request.argument().equals(RESET)) {
          statistics.reset();
        }
        return reply;
      }
      Handler handler = handlers.get(request.action());
      if (handler == null) {
        throw new Fault(
            Code.BAD_COMMAND,
            "%s does not take %s, or has not finished starting."
                .formatted(group.title(), request.action()),
            "HELP SEND lists what each kind of group takes.");
      }
      return new Reply(VERSION, handler.answer(request.argument()), List.of(), null, "");
    } catch (IOException | RuntimeException e) {
      Fault fault = Fault.of(e);
      return new Reply(VERSION, fault.problem(), List.of(), fault.code(), fault.remedy());
    }
  }

  /** Asks from another process. Fails with the group's own reason, or if no answer comes. */
  public Reply ask(Action action, String argument) throws IOException {
    String stem =
        "%s.%x-%x".formatted(group.name(), ProcessHandle.current().pid(), System.nanoTime());
    Instant deadline = Instant.now().plus(TIMEOUT);
    DurableFiles.replaceUnsynced(
        directory.resolve(stem + REQUEST),
        Json.encode(new Request(VERSION, action.name(), argument, deadline)));
    try {
      while (Instant.now().isBefore(deadline)) {
        Reply reply = Json.read(directory.resolve(stem + REPLY), Reply.class, VERSION);
        if (reply != null) {
          Code code = reply.code();
          if (code != null) {
            throw new Fault(code, reply.text(), reply.remedy());
          }
          return reply;
        }
        LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
      }
    } finally {
      Files.deleteIfExists(directory.resolve(stem + REQUEST));
      Files.deleteIfExists(directory.resolve(stem + REPLY));
    }
    throw new Fault(
        Code.GROUP_FAILED,
        group.title() + " did not answer within " + TIMEOUT.toSeconds() + " s.",
        "INFO %s shows whether it still runs; KILL ends one that hangs, and loses nothing."
            .formatted(group.name()));
  }
}
