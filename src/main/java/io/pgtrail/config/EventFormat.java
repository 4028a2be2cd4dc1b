package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * FORMAT: how changes are encoded for a target that is not a database.
 *
 * @param schemas whether each of Debezium's keys and values has its schema with it
 * @param decimalsAsText whether numeric values are strings, the only form that can hold every value
 *     of a numeric column
 * @param keysAsDebezium whether keys have the columns, the order and the defaults that Debezium
 *     gives them
 * @param server Debezium's name for the source; null for that of its database
 */
public record EventFormat(
    Syntax syntax,
    boolean schemas,
    boolean decimalsAsText,
    @Nullable String server,
    boolean keysAsDebezium) {
  static final EventFormat DEFAULT = new EventFormat(Syntax.DEBEZIUM, false, false, null, false);

  /** A syntax is named after the program whose output it reproduces. */
  public enum Syntax {
    DEBEZIUM,
    WAL2JSON,
    TEST_DECODING
  }

  static EventFormat parse(Words words) {
    Syntax syntax = words.expectOneOf("WAL2JSON", Syntax.DEBEZIUM, Syntax.WAL2JSON);
    boolean isDebezium = syntax == Syntax.DEBEZIUM;
    boolean schemas = false;
    boolean decimalsAsText = false;
    String server = null;
    boolean keysAsDebezium = false;
    while (!words.atEnd()) {
      if (isDebezium && words.accept("SCHEMAS")) {
        schemas = true;
      } else if (isDebezium && words.accept("KEYORDER")) {
        keysAsDebezium = true;
      } else if (isDebezium && words.accept("SERVERNAME")) {
        server = words.word("a name for the source");
      } else {
        words.expect("DECIMALSASTEXT");
        decimalsAsText = true;
      }
    }
    return new EventFormat(syntax, schemas, decimalsAsText, server, keysAsDebezium);
  }

  public String serverOr(String database) {
    return requireNonNullElse(server, database);
  }
}
