package io.pgtrail.config.syntax;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One parameter, with its line breaks and without its final semicolon. */
record Statement(Location location, String text, boolean closed) {
  private static final Pattern RUNS_TO_SEMICOLON = Pattern.compile("(?i) *(TABLE|MAP|SEQUENCE)\\b");

  /**
   * TABLE, MAP and SEQUENCE run to a semicolon; the others end with a line that leaves nothing
   * open.
   */
  static List<Statement> split(List<Preprocessor.Located> lines) {
    Splitter splitter = new Splitter();
    lines.forEach(splitter::take);
    splitter.finish(false);
    return splitter.statements;
  }

  private static final class Splitter {
    private final List<Statement> statements = new ArrayList<>();
    private final StringBuilder text = new StringBuilder();
    private @Nullable Location start;
    private boolean runsToSemicolon;
    private int depth;

    void take(Preprocessor.Located located) {
      Line line = located.line();
      String skeleton = line.skeleton();
      for (int at = 0; at < skeleton.length() - (line.isContinued() ? 1 : 0); at++) {
        char c = skeleton.charAt(at);
        if (c == ';' && (depth == 0 || runsToSemicolon)) {
          finish(true);
        } else if (start != null || c != ' ') {
          if (start == null) {
            start = located.location();
            runsToSemicolon =
                RUNS_TO_SEMICOLON.matcher(skeleton).region(at, skeleton.length()).lookingAt();
          }
          depth = Math.max(0, depth + (c == '(' ? 1 : c == ')' ? -1 : 0));
          text.append(line.text().charAt(at));
        }
      }
      if (start != null && (runsToSemicolon || depth > 0 || line.isContinued())) {
        text.append('\n');
      } else {
        finish(true);
      }
    }

    void finish(boolean closed) {
      if (start != null) {
        statements.add(
            new Statement(start, text.toString().stripTrailing(), closed || !runsToSemicolon));
      }
      text.setLength(0);
      start = null;
      depth = 0;
    }
  }
}
