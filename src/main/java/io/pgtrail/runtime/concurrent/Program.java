package io.pgtrail.runtime.concurrent;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Fault;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/** A command line for the system's shell, which has a bounded time to run. */
public record Program(String commandLine, Path directory, Map<String, String> variables) {
  /**
   * How it has ended.
   *
   * @param failure completes "It ..."; null after a success
   */
  public record Result(String output, @Nullable String failure) {
    /** Leaves out the output, which may be a password. */
    @Override
    public String toString() {
      return String.valueOf(failure);
    }
  }

  /** Ends the program, and all that it has started, at the timeout. */
  public Result run(Duration timeout) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder("/bin/sh", "-c", commandLine).directory(directory.toFile());
    builder.environment().putAll(variables);
    Process process = builder.redirectInput(new File("/dev/null")).start();
    Supplier<String> output = collect(process.getInputStream());
    Supplier<String> errors = collect(process.getErrorStream());
    try {
      if (!process.waitFor(timeout.toMillis(), TimeUnit.MILLISECONDS)) {
        List<ProcessHandle> started = process.descendants().toList();
        process.destroyForcibly().waitFor();
        started.forEach(ProcessHandle::destroyForcibly);
        return new Result("", "has not ended within " + timeout.toSeconds() + " s");
      }
      String said =
          errors
              .get()
              .strip()
              .lines()
              .reduce((earlier, last) -> last)
              .map(line -> ": " + line)
              .orElse("");
      return new Result(
          output.get(),
          process.exitValue() == 0 ? null : "has ended with status " + process.exitValue() + said);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Fault.of(e);
    }
  }

  /**
   * Reads on a thread of its own, and waits only briefly for the end, since a daemon that the
   * program has started keeps the pipe open.
   */
  private static Supplier<String> collect(InputStream pipe) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    CompletableFuture<Long> ended =
        CompletableFuture.supplyAsync(
            () -> Failable.get(() -> pipe.transferTo(bytes)),
            work -> Daemons.start("program", work));
    return () -> {
      ended.exceptionally(closed -> 0L).completeOnTimeout(0L, 1, TimeUnit.SECONDS).join();
      return bytes.toString(UTF_8);
    };
  }
}
