package io.pgtrail.tools;

import io.pgtrail.history.History;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.LongStream;

/** Plays many seeds of {@link History}, a few at a time. Run by scripts/histories. */
public final class Histories {
  private static final int AT_ONCE = 3;

  private Histories() {}

  /** Takes the number of seeds, and the first. */
  public static void main(String[] arguments) throws InterruptedException {
    int count = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 300;
    long first = arguments.length > 1 ? Long.parseLong(arguments[1]) : 1;
    Set<Long> failed = new ConcurrentSkipListSet<>();
    ExecutorService threads = Executors.newFixedThreadPool(AT_ONCE);
    threads.invokeAll(
        LongStream.range(first, first + count)
            .mapToObj(
                seed ->
                    Executors.callable(
                        () -> {
                          try {
                            History.play(seed);
                            System.out.println("Seed " + seed + " ends clean.");
                          } catch (AssertionError | RuntimeException e) {
                            failed.add(seed);
                            System.out.println("\n" + e.getMessage() + "\n");
                          }
                        }))
            .toList());
    System.out.println(
        (count - failed.size())
            + " of "
            + count
            + " seeds end clean."
            + (failed.isEmpty() ? "" : " These do not: " + failed));
    System.exit(failed.isEmpty() ? 0 : 1);
  }
}
