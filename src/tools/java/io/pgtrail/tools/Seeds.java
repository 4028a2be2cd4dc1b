package io.pgtrail.tools;

import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/** Plays many seeds of a generator, a few at a time. */
final class Seeds {
  private static final int AT_ONCE = 3;

  private Seeds() {}

  /** The arguments are the number of seeds, and the first. Returns the exit status. */
  static int play(String[] arguments, int usualCount, LongConsumer generator)
      throws InterruptedException {
    int count = arguments.length > 0 ? Integer.parseInt(arguments[0]) : usualCount;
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
                            generator.accept(seed);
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
    return failed.isEmpty() ? 0 : 1;
  }
}
