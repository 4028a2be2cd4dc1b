package io.pgtrail.command.output;

import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.disk.Json;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.function.Failable;

/** Where a command's results go: as text for people and their scripts, or as JSON for programs. */
public interface Output extends Notices {
  /** Shows one result: JSON output takes {@code facts}, and text output takes {@code text}. */
  void show(Object facts, String text);

  /** Prints text that JSON output leaves out, such as a heading. */
  void say(String text);

  /** Shows a line on a terminal until the next output replaces it. */
  default void status(String line) {}

  /** Ends a command. */
  void finish(String command, boolean succeeded);

  /** Formats a notice or an error. */
  static String message(Code.Severity severity, String code, String text) {
    return severity + " " + code + "  " + text.replace("\n", "\n    ");
  }

  static Output text(PrintStream out) {
    return new Text(out);
  }

  static Output json(PrintStream out) {
    return new JsonLines(out);
  }

  /** Prints text. Errors go to the same stream, where scripts written for GGSCI look for them. */
  final class Text implements Output {
    private final PrintStream out;
    private boolean showsStatus;

    private Text(PrintStream out) {
      this.out = out;
    }

    @Override
    public synchronized void status(String line) {
      if (showsStatus || !line.isEmpty()) {
        // Line wrapping is turned off, or the next redraw would erase only the line's last row.
        out.print("\r\033[K\033[?7l" + line.replaceAll("\\p{Cntrl}", " ") + "\033[?7h");
        out.flush();
      }
      showsStatus = !line.isEmpty();
    }

    @Override
    public void show(Object facts, String text) {
      say(text);
    }

    @Override
    public synchronized void say(String text) {
      status("");
      // Control characters are blanked, so that a table's name cannot send escape codes.
      out.println(text.replaceAll("[\\p{Cntrl}&&[^\\n\\t]]", " "));
    }

    @Override
    public void tell(Code code, String text) {
      say(message(code.severity(), code.id(), text));
    }

    @Override
    public void finish(String command, boolean succeeded) {
      out.flush();
    }
  }

  /** Prints one line of JSON for each command. */
  final class JsonLines implements Output {
    /** A notice or an error. */
    public record Message(Code.Severity severity, String code, String text) {}

    /** The outcome of one command. */
    public record Reply(
        int version, String command, boolean ok, List<Object> results, List<Message> messages) {}

    private final PrintStream out;
    private final List<Object> results = new ArrayList<>();
    private final List<Message> messages = new ArrayList<>();

    private JsonLines(PrintStream out) {
      this.out = out;
    }

    @Override
    public void show(Object facts, String text) {
      results.add(facts);
    }

    @Override
    public void say(String text) {}

    @Override
    public synchronized void tell(Code code, String text) {
      messages.add(new Message(code.severity(), code.id(), text));
    }

    @Override
    public synchronized void finish(String command, boolean succeeded) {
      Reply reply = new Reply(1, command, succeeded, results, messages);
      Failable.run(() -> out.println(Json.line(reply)));
      out.flush();
      results.clear();
      messages.clear();
    }
  }
}
