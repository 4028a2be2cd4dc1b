package io.pgtrail.cli;

import io.pgtrail.config.syntax.Words;
import java.io.IOException;

/**
 * An entry of the command table. Help and the manual are made from it.
 *
 * @param name one or two keywords
 * @param arguments the syntax of what follows them
 */
public record Command(String name, String arguments, String description, Handler handler) {
  /** Reads the words after the name, to their end, before it acts. */
  @FunctionalInterface
  public interface Handler {
    void run(Words words, Session session) throws IOException;
  }

  public String syntax() {
    return (name + " " + arguments).strip();
  }
}
