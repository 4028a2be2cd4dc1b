package io.pgtrail.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Temporary directories and ports, and cleaning up. */
public final class Scratch {
  private static final Deque<Runnable> AT_EXIT = new java.util.concurrent.ConcurrentLinkedDeque<>();
  private static final Set<Integer> PORTS_GIVEN = ConcurrentHashMap.newKeySet();

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> AT_EXIT.forEach(Runnable::run)));
  }

  private Scratch() {}

  public static Path directory(String prefix) {
    return unchecked(() -> Files.createTempDirectory(prefix).toRealPath());
  }

  /** From below the range of outgoing connections, one of which could otherwise take it first. */
  public static int freePort() {
    while (true) {
      int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
      try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        if (PORTS_GIVEN.add(port)) {
          return port;
        }
      } catch (IOException taken) {
        PORTS_GIVEN.add(port);
      }
    }
  }

  /** The latest runs first. */
  public static void atExit(Runnable cleanUp) {
    AT_EXIT.push(cleanUp);
  }

  public static void delete(Path directory) {
    Ran.of(new ProcessBuilder("rm", "-rf", directory.toString()), "").orFail();
  }

  public static <T> T unchecked(Callable<T> work) {
    try {
      return work.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }
}
