package io.pgtrail.config.syntax;

import java.util.regex.Pattern;

/**
 * A line without its comment.
 *
 * @param skeleton the text with quotes and passwords overwritten by {@code _}, so that a search for
 *     punctuation or a keyword cannot match inside them
 * @param depth how many brackets are open at its end
 */
public record Line(String text, String skeleton, int depth) {
  private static final String PASSWORD = "PASSWORD";
  private static final String COMMENT = "COMMENT";
  private static final Pattern OPERATION_NEXT = Pattern.compile("(?i)\\bOPTYPE +$");

  /** These are dropped: byte-order marks, zero-width characters and DOS's end-of-file mark. */
  private static final String INVISIBLE = "\uFEFF\u200B\u200E\u200F\u2060\u001A";

  public static Line scan(String raw, int openBrackets) {
    StringBuilder text = new StringBuilder();
    StringBuilder skeleton = new StringBuilder();
    int depth = openBrackets;
    int at = 0;
    while (at < raw.length()
        && !raw.startsWith("--", at)
        && !(depth == 0 && wordAt(raw, at, COMMENT) && !OPERATION_NEXT.matcher(skeleton).find())) {
      char c = raw.charAt(at);
      int literalEnd = at;
      if (c == '"' || c == '\'') {
        literalEnd = endOfQuote(raw, at);
      } else if (depth == 0 && !isBlank(c) && followsPassword(skeleton)) {
        literalEnd = endOfBareSecret(raw, at);
      }
      if (literalEnd > at) {
        text.append(raw, at, literalEnd);
        skeleton.append("_".repeat(literalEnd - at));
        at = literalEnd;
        continue;
      }
      if (INVISIBLE.indexOf(c) < 0) {
        text.append(isBlank(c) ? ' ' : c);
        skeleton.append(isBlank(c) ? ' ' : c);
      }
      depth = Math.max(0, depth + (c == '(' ? 1 : c == ')' ? -1 : 0));
      at++;
    }
    int end = skeleton.toString().stripTrailing().length();
    return new Line(text.substring(0, end), skeleton.substring(0, end), depth);
  }

  /** Whether the statement goes on in the next line because this one ends in {@code &}. */
  public boolean isContinued() {
    return skeleton.endsWith("&");
  }

  /** The index after the closing quote, or the text's length if there is none. */
  static int endOfQuote(String text, int opening) {
    char quote = text.charAt(opening);
    int at = text.indexOf(quote, opening + 1);
    while (at >= 0 && at + 1 < text.length() && text.charAt(at + 1) == quote) {
      at = text.indexOf(quote, at + 2);
    }
    return at < 0 ? text.length() : at + 1;
  }

  /** A password without quotes may hold anything but blanks and commas. */
  static int endOfBareSecret(String text, int start) {
    int at = start;
    while (at < text.length() && !isBlank(text.charAt(at)) && text.charAt(at) != ',') {
      at++;
    }
    return at;
  }

  private static boolean followsPassword(StringBuilder skeleton) {
    int end = skeleton.length();
    while (end > 0 && skeleton.charAt(end - 1) == ' ') {
      end--;
    }
    int start = end - PASSWORD.length();
    return end < skeleton.length()
        && start > 0
        && " ,".indexOf(skeleton.charAt(start - 1)) >= 0
        && skeleton.substring(start, end).equalsIgnoreCase(PASSWORD);
  }

  private static boolean wordAt(String raw, int at, String word) {
    int end = at + word.length();
    return raw.regionMatches(true, at, word, 0, word.length())
        && (at == 0 || isBlank(raw.charAt(at - 1)) || INVISIBLE.indexOf(raw.charAt(at - 1)) >= 0)
        && (end == raw.length() || isBlank(raw.charAt(end)));
  }

  private static boolean isBlank(char c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c);
  }
}
