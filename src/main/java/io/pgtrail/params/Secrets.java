package io.pgtrail.params;

import java.util.regex.Pattern;

/** Takes passwords out of text that is about to be shown or logged. */
public final class Secrets {
  private static final String MASK = "********";
  private static final String VALUE = "(?:\"(?:[^\"]|\"\")*+\"?|'(?:[^']|'')*+'?|[^\\s,]+)";
  private static final Pattern NAMED =
      Pattern.compile("(?i)((?:PASSWORD|SECRET|\\bTOKEN)(?:\\s*=\\s*|\\s+))" + VALUE);
  private static final Pattern IN_URL = Pattern.compile("(://[^/:@\\s]*:)\\S*@");

  private static final Pattern TAKES_ONE = Pattern.compile("(?i)\\b(USER|USERID|REMOTE)\\b");

  private Secrets() {}

  /**
   * Also true for a command that takes a secret, where a slip of the hand may have put it anywhere.
   */
  public static boolean mayHoldOne(String command) {
    return holdsOne(command) || TAKES_ONE.matcher(command).find();
  }

  public static boolean holdsOne(String text) {
    return !mask(text).equals(text);
  }

  public static String mask(String text) {
    return IN_URL
        .matcher(NAMED.matcher(text).replaceAll("$1" + MASK))
        .replaceAll("$1" + MASK + "@");
  }
}
