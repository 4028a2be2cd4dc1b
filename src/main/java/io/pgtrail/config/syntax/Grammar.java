package io.pgtrail.config.syntax;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of one kind of file, from which the manual is generated. A parameter is
 * implemented, or accepted with a note, or refused with advice; none is silently ignored.
 *
 * @param <B> the builder that collects the parameters while the file is read
 */
public final class Grammar<B> {
  private static final int MAX_ERRORS_SHOWN = 50;

  /** This key stands for every parameter whose name begins with an underscore. */
  private static final String HIDDEN = "_*";

  /** What pgtrail does with a parameter. */
  public enum Treatment {
    IMPLEMENTED,
    HARMLESS,
    REFUSED
  }

  /** A line of the manual. */
  public record Entry(Treatment treatment, String syntax, String description) {}

  /**
   * A record of what was read from a file.
   *
   * @param listing the statements, without secrets, for the report
   * @param notes one for each parameter or option that has no effect
   * @param statements the statements as they were read, except logins and SETENV
   */
  public record Transcript(List<String> listing, List<String> notes, List<String> statements) {
    public static final Transcript EMPTY = new Transcript(List.of(), List.of(), List.of());

    @Override
    public String toString() {
      return "Transcript";
    }
  }

  /** Reads the words after a parameter's name. */
  @FunctionalInterface
  public interface Parser<B> {
    void parse(Words words, B builder);
  }

  private record Rule<B>(Entry entry, Parser<B> parser) {}

  private final String title;
  private final Map<String, Rule<B>> rules = new HashMap<>();
  private final List<Entry> entries = new ArrayList<>();

  public Grammar(String title) {
    this.title = title;
    add(
        "CHARSET name",
        "On the first line: how the file is encoded. The default is UTF-8 or UTF-16.",
        (words, builder) -> {
          String name = words.word("a character set");
          if (!TextInput.isKnownCharset(name)) {
            throw words.error(
                "the character set " + name + " is unknown.",
                "Save the file as UTF-8, and remove this line.");
          }
        });
    harmless("LIST NOLIST", "the report always lists all parameters");
    harmless(HIDDEN, "it is a hidden parameter of Oracle's processes");
  }

  public String title() {
    return title;
  }

  public List<Entry> entries() {
    return List.copyOf(entries);
  }

  /** Defines a parameter, whose name is the first word of {@code syntax}. */
  public Grammar<B> add(String syntax, String description, Parser<B> parser) {
    return define(
        syntax.split("[ ,]", 2)[0], new Entry(Treatment.IMPLEMENTED, syntax, description), parser);
  }

  /** Defines several parameters that share one line of the manual. */
  public Grammar<B> family(
      String syntax, String description, List<String> names, Function<String, Parser<B>> parserOf) {
    Entry entry = new Entry(Treatment.IMPLEMENTED, syntax, description);
    entries.add(entry);
    names.forEach(name -> register(name, new Rule<>(entry, parserOf.apply(name))));
    return this;
  }

  /** Accepts these names with any arguments. */
  public Grammar<B> harmless(String names, String reason) {
    return define(
        names, new Entry(Treatment.HARMLESS, names, reason), (words, builder) -> words.rest());
  }

  Grammar<B> refused(String names, String advice) {
    return define(names, new Entry(Treatment.REFUSED, names, advice), (words, builder) -> {});
  }

  private Grammar<B> define(String names, Entry entry, Parser<B> parser) {
    entries.add(entry);
    for (String name : names.split(" ", -1)) {
      register(name, new Rule<>(entry, parser));
    }
    return this;
  }

  private void register(String name, Rule<B> rule) {
    if (rules.put(name, rule) != null) {
      throw new IllegalStateException(name + " is defined twice for " + title);
    }
  }

  /** Reads the whole file, and fails with all of its errors at once. */
  public Transcript read(ParameterFile file, B builder) throws IOException {
    Transcript transcript = new Transcript(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    List<Fault> errors = new ArrayList<>();
    for (Statement statement : file.statements()) {
      try {
        parse(statement, file.confinement(), builder, transcript);
      } catch (Fault error) {
        errors.add(error);
      }
    }
    if (errors.size() == 1) {
      throw errors.get(0);
    }
    if (!errors.isEmpty()) {
      String all =
          errors.stream()
              .limit(MAX_ERRORS_SHOWN)
              .map(error -> error.problem() + " " + error.remedy())
              .collect(joining("\n"));
      throw new Fault(
          Code.BAD_PARAMETER,
          "The parameters have " + errors.size() + " errors:\n" + all,
          "Correct them, and try again.");
    }
    return transcript;
  }

  private void parse(
      Statement statement, @Nullable Confinement confinement, B builder, Transcript transcript) {
    Words words = Words.ofParameter(statement.text(), statement.location()).within(confinement);
    words.confine(limits -> limits.requireStatement(statement.text()));
    if (statement.text().indexOf('\uFFFD') >= 0) {
      throw words.error(
          "the line has bytes that are not UTF-8.",
          "Save the file as UTF-8, or name its encoding by CHARSET on the first line.");
    }
    String name = words.peek().toUpperCase(Locale.ROOT);
    Rule<B> rule = rules.get(name.startsWith("_") ? HIDDEN : name);
    if (rule == null) {
      throw unknown(words, name);
    }
    words.word("a parameter");
    Entry entry = rule.entry();
    if (entry.treatment() == Treatment.REFUSED) {
      throw words.error("pgtrail does not take " + name + ".", entry.description());
    }
    if (entry.treatment() == Treatment.HARMLESS) {
      words.note(name + " has no effect: " + entry.description() + ".");
    }
    rule.parser().parse(words, builder);
    words.end();
    if (!statement.closed()) {
      throw statement.location().error(name + " does not end in a semicolon.", "Add one.");
    }
    if (!words.isConfidential()) {
      transcript.statements().add(statement.text());
    }
    transcript.listing().add(Secrets.mask(statement.text()).replaceAll("\\s*\n\\s*", " "));
    words.notes().forEach(note -> transcript.notes().add(statement.location() + ": " + note));
  }

  private Fault unknown(Words words, String name) {
    if (!name.matches("\\w+")) {
      return words.unexpected("a parameter");
    }
    String remedy = Spelling.suggestion(name, rules.keySet());
    if (Set.of("ADD", "ALTER", "DBLOGIN", "DELETE", "EDIT", "INFO", "REGISTER", "START", "STOP")
        .contains(name)) {
      remedy = "It is a command: type it in the shell. ";
    }
    // The second half of a wrapped USERID line may be a password.
    boolean mayBeSecret = remedy.isEmpty() && !words.peek().matches("[A-Z_]+|[a-z_]+");
    return words.error(
        (mayBeSecret ? "the first word" : name) + " is not a parameter of " + title + ".",
        remedy + "docs/parameters.md lists them all.");
  }
}
