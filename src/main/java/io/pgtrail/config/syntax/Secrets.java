package io.pgtrail.config.syntax;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes passwords out of text that is about to be shown or logged. */
public final class Secrets {
  public static final String MASK = "********";

  private static final Pattern HASH = Pattern.compile("(?i)@HASH\\s*\\(");
  private static final String VALUE = "(?:\"(?:[^\"]|\"\")*+\"?|'(?:[^']|'')*+'?|[^\\s,]+)";
  private static final Pattern NAMED =
      Pattern.compile(
          "(?i)((?:PASSWORD|SECRET|\\bTOKEN)(?:\\s*=\\s*|[ \\t]+(?:&[ \\t]*\\n\\s*)?)"
              + "|(?<!\")PASSWORD(?=[\"'])|\\bUSERID\\b[^\\n]{1,300}\\bPASSWORD[ \\t]*,[ \\t,]*"
              // Any variable may be the key of a @HASH.
              + "|\\bSETENV\\W+(?!PG(?:HOST|PORT|DATABASE|USER|SSLMODE)\\b)\\w+\\s*=\\s*)"
              + VALUE);
  private static final Pattern IN_URL = Pattern.compile("(://[^/:@\\s]*:)\\S*@");

  private static final Pattern TAKES_ONE = Pattern.compile("(?i)\\b(USER|USERID|REMOTE)\\b");

  private Secrets() {}

  /** Whether a command holds a secret, or takes one that a typing error may have put anywhere. */
  public static boolean mayHoldOne(String command) {
    return holdsOne(command) || TAKES_ONE.matcher(command).find();
  }

  public static boolean holdsOne(String text) {
    return !mask(text).equals(text);
  }

  public static String mask(String text) {
    return IN_URL
        .matcher(NAMED.matcher(maskKeys(text)).replaceAll("$1" + MASK))
        .replaceAll("$1" + MASK + "@");
  }

  /** Masks only the keys of {@code @HASH}, and leaves the rest of the text usable. */
  public static String maskKeys(String text) {
    StringBuilder masked = new StringBuilder(text);
    for (Matcher call = HASH.matcher(masked);
        call.find();
        call.region(call.end(), masked.length())) {
      boolean inKey = false;
      for (int at = call.end(), open = 1; open > 0 && at < masked.length(); at++) {
        char c = masked.charAt(at);
        open += c == '(' ? 1 : c == ')' ? -1 : 0;
        inKey |= open == 1 && c == ',';
        if (c == '\'' || c == '"') {
          int end = Line.endOfQuote(masked.toString(), at);
          if (inKey && open == 1) {
            masked.replace(at, end, "'" + MASK + "'");
            break;
          }
          at = end - 1;
        }
      }
    }
    return masked.toString();
  }
}
