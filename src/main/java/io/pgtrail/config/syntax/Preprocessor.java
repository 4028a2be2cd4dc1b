package io.pgtrail.config.syntax;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a parameter file into plain lines: no comments, macros, INCLUDE or environment variables.
 */
final class Preprocessor {
  static final int MAX_NESTING = 16;
  private static final int MAX_EXPANSIONS = 200_000;

  private static final Pattern INCLUDE = Pattern.compile("(?i) *(?:INCLUDE|OBEY) +\\S+ *");
  private static final Pattern MACROCHAR = Pattern.compile("(?i) *MACROCHAR +(\\p{Punct}) *");
  private static final Pattern DEFINITION = Pattern.compile("(?i) *MACRO(?: .*)?");
  private static final Pattern MACRO_END = Pattern.compile("(?i)\\bEND *;");
  private static final Pattern MACRO_PARTS =
      Pattern.compile(
          "(?is)\\s*MACRO\\s+(\\S\\w*)\\s*(?:PARAMS\\s*\\(([^)]*)\\))?\\s*BEGIN\\b(.*)");
  private static final Pattern VARIABLE =
      Pattern.compile("(?<![\\w$?*])(?:[?$](\\w+)|\\$\\{(\\w+)})");

  /** A line, and the place that errors in it are reported at. */
  record Located(Location location, Line line) {}

  /** A line yet to be read, and the files and macros that it came through. */
  private record Pending(Location location, String raw, List<String> ancestry) {
    Fault error(String problem, String remedy) {
      return location.error(problem, remedy);
    }
  }

  private record Macro(List<String> parameters, String body) {}

  private final Path base;
  private final Map<String, String> environment;
  private final @Nullable Confinement confinement;
  private final Deque<Pending> pending = new ArrayDeque<>();
  private final Map<String, Macro> macros = new HashMap<>();
  private final List<Located> lines = new ArrayList<>();
  private Pattern macroName = macroName("#");
  private long characters;
  private int expansions;
  private int depth;

  private Preprocessor(ParameterFile file) {
    this.base = file.home();
    this.environment = file.environment();
    this.confinement = file.confinement();
  }

  /** Relative paths, in INCLUDE and in messages, start at the home. */
  static List<Located> read(ParameterFile file) throws IOException {
    Preprocessor preprocessor = new Preprocessor(file);
    preprocessor.pushFile(file.path(), List.of(file.path().toRealPath().toString()));
    while (!preprocessor.pending.isEmpty()) {
      preprocessor.take(preprocessor.pending.pop());
    }
    return preprocessor.lines;
  }

  private void take(Pending next) throws IOException {
    characters += next.raw().length() + 1;
    if (characters > 2L * TextInput.MAX_BYTES || expansions > MAX_EXPANSIONS) {
      throw tooLarge(next);
    }
    Line line = Line.scan(next.raw(), depth);
    Matcher sigil = MACROCHAR.matcher(line.text());
    if (DEFINITION.matcher(line.skeleton()).matches()) {
      define(next, line);
    } else if (sigil.matches()) {
      macroName = macroName(sigil.group(1));
    } else if (!expandFirstCall(next, line)) {
      line = withVariables(line);
      if (depth == 0 && INCLUDE.matcher(line.skeleton()).matches()) {
        include(next, line);
      } else {
        depth = line.depth();
        lines.add(new Located(next.location(), line));
      }
    }
  }

  private void include(Pending at, Line line) throws IOException {
    Words words = Words.ofParameter(line.text(), at.location()).within(confinement);
    words.word("INCLUDE");
    Path file = words.path(base, "a file name");
    if (!Files.isRegularFile(file)) {
      throw at.error(
          "the included file " + file + " does not exist.",
          "Relative paths start at the home, " + base + ".");
    }
    pushFile(file, descend(at, file.toRealPath().toString()));
  }

  private void pushFile(Path file, List<String> ancestry) throws IOException {
    String shown = (file.startsWith(base) ? base.relativize(file) : file).toString();
    List<String> raw = TextInput.lines(file);
    for (int number = raw.size(); number > 0; number--) {
      pending.push(new Pending(new Location(shown, number), raw.get(number - 1), ancestry));
    }
  }

  private List<String> descend(Pending from, String into) {
    if (from.ancestry().contains(into)) {
      String cycle = String.join(" > ", from.ancestry()) + " > " + into;
      throw from.error(into + " leads back to itself: " + cycle + ".", "Remove the cycle.");
    }
    if (from.ancestry().size() > MAX_NESTING) {
      throw from.error(
          "macros and INCLUDE nest more than " + MAX_NESTING + " deep.", "Flatten them.");
    }
    expansions++;
    return Stream.concat(from.ancestry().stream(), Stream.of(into)).toList();
  }

  private void define(Pending start, Line first) {
    StringBuilder text = new StringBuilder();
    Line line = first;
    Matcher end = MACRO_END.matcher(line.skeleton());
    while (!end.find()) {
      if (pending.isEmpty()) {
        throw start.error("this MACRO has no END;", "Close it with END and a semicolon.");
      }
      text.append(line.text()).append('\n');
      line = Line.scan(pending.pop().raw(), line.depth());
      end = MACRO_END.matcher(line.skeleton());
    }
    pending.push(new Pending(start.location(), line.text().substring(end.end()), start.ancestry()));
    Matcher parts = MACRO_PARTS.matcher(text.append(line.text(), 0, end.start()));
    if (!parts.matches() || !macroName.matcher(parts.group(1)).matches()) {
      throw start.error(
          "this MACRO is malformed.", "Write MACRO #name [PARAMS (#a, #b)] BEGIN ... END;");
    }
    List<String> parameters =
        macroName
            .matcher(requireNonNullElse(parts.group(2), ""))
            .results()
            .map(name -> fold(name.group()))
            .toList();
    macros.put(fold(parts.group(1)), new Macro(parameters, parts.group(3).strip()));
  }

  /** Puts the line back with its first macro call replaced; false if it has none. */
  private boolean expandFirstCall(Pending at, Line line) {
    Matcher call = macroName.matcher(line.skeleton());
    while (call.find()) {
      Macro macro = macros.get(fold(call.group()));
      // A sigil inside a word, as in c##admin, is part of that word.
      char before = call.start() == 0 ? ' ' : line.skeleton().charAt(call.start() - 1);
      if (macro != null && !Character.isLetterOrDigit(before) && before != call.group().charAt(0)) {
        List<String> arguments = new ArrayList<>();
        String rest = takeArguments(at, line.text().substring(call.end()), arguments);
        if (arguments.size() != macro.parameters().size()) {
          throw at.error(
              "%s takes %s arguments, not %s."
                  .formatted(call.group(), macro.parameters().size(), arguments.size()),
              "Give one for each of its PARAMS.");
        }
        String body = substitute(at, macro, arguments);
        pushExpansion(at, fold(call.group()), line.text().substring(0, call.start()), body, rest);
        return true;
      }
    }
    return false;
  }

  /**
   * Queues a macro's body between the text before and after its call. If the only calls left are in
   * the text after it, they do not count as nested, or a second call on the line would look like a
   * cycle.
   */
  private void pushExpansion(Pending at, String name, String before, String body, String after) {
    boolean callsFollow = macroName.matcher(after).find() && !macroName.matcher(body).find();
    List<String> ancestry = descend(at, name);
    List<String> expanded = (before + body + after).lines().toList();
    for (int i = expanded.size() - 1; i >= 0; i--) {
      pending.push(
          new Pending(at.location(), expanded.get(i), callsFollow ? at.ancestry() : ancestry));
    }
  }

  /**
   * Collects the bracketed arguments that {@code text} may start with; returns what follows them.
   */
  private String takeArguments(Pending at, String text, List<String> arguments) {
    if (!text.stripLeading().startsWith("(")) {
      return text;
    }
    Line line = Line.scan(text.stripLeading(), 0);
    StringBuilder argument = new StringBuilder();
    for (int i = 0, open = 0; ; i++) {
      while (i == line.text().length()) {
        if (pending.isEmpty()) {
          throw at.error("the macro's arguments are not closed.", "Add the missing ).");
        }
        line = Line.scan(" " + pending.pop().raw(), open);
        i = 0;
      }
      char c = line.skeleton().charAt(i);
      boolean separates = open == 1 && (c == ',' || c == ')');
      if (separates && (c == ',' || !arguments.isEmpty() || !argument.toString().isBlank())) {
        arguments.add(argument.toString().strip());
        argument.setLength(0);
      } else if (open > 0 && c != '{' && c != '}' && c != '&') {
        argument.append(line.text().charAt(i));
      }
      // Braces group an argument that holds commas.
      open += c == '(' || c == '{' ? 1 : c == ')' || c == '}' ? -1 : 0;
      if (open == 0) {
        return line.text().substring(i + 1);
      }
    }
  }

  private String substitute(Pending at, Macro macro, List<String> arguments) {
    StringBuilder body = new StringBuilder();
    Matcher name = macroName.matcher(macro.body());
    while (name.find()) {
      int parameter = macro.parameters().indexOf(fold(name.group()));
      name.appendReplacement(
          body, Matcher.quoteReplacement(parameter < 0 ? name.group() : arguments.get(parameter)));
      if (body.length() > TextInput.MAX_BYTES) {
        throw tooLarge(at);
      }
    }
    return name.appendTail(body).toString();
  }

  /**
   * Replaces {@code $NAME}, {@code ${NAME}} and {@code ?NAME} outside quotes, where they are set.
   */
  private Line withVariables(Line line) {
    StringBuilder text = new StringBuilder();
    int copied = 0;
    Matcher variable = VARIABLE.matcher(line.skeleton());
    while (variable.find()) {
      String value = environment.get(requireNonNullElse(variable.group(1), variable.group(2)));
      // An unset variable is refused too, since the group may be started in another environment.
      if (confinement != null
          && (value != null
              || variable.start() == 0
              || !Character.isLetterOrDigit(line.text().charAt(variable.start() - 1))
              || variable.group().matches("\\W+[A-Z_].*"))) {
        throw Confinement.refuse("The variable " + variable.group());
      }
      if (value != null) {
        text.append(line.text(), copied, variable.start()).append(value);
        copied = variable.end();
      }
    }
    return copied == 0 ? line : Line.scan(text + line.text().substring(copied), depth);
  }

  private static Fault tooLarge(Pending at) {
    return at.error(
        "macros and INCLUDE expand to more than %s MB or %s calls."
            .formatted(TextInput.MAX_BYTES >> 20, MAX_EXPANSIONS),
        "Look for macros that multiply each other.");
  }

  private static Pattern macroName(String sigil) {
    return Pattern.compile(Pattern.quote(sigil) + "\\w+");
  }

  private static String fold(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
