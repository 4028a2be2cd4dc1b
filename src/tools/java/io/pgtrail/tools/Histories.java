package io.pgtrail.tools;

import io.pgtrail.history.History;

/** Plays many seeds of {@link History}. Run by scripts/histories. */
public final class Histories {
  private Histories() {}

  public static void main(String[] arguments) throws InterruptedException {
    System.exit(Seeds.play(arguments, 300, History::play));
  }
}
