package io.pgtrail.tools;

import io.pgtrail.ddl.Migration;

/** Plays many seeds of {@link Migration}. Run by scripts/migrations. */
public final class Migrations {
  private Migrations() {}

  public static void main(String[] arguments) throws InterruptedException {
    int status = Seeds.play(arguments, 200, Migration::play);
    Migration.neverSucceeded().forEach(line -> System.out.println("Never succeeded: " + line));
    System.exit(status);
  }
}
