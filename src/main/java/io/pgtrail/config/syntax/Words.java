package io.pgtrail.config.syntax;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A cursor over one command or parameter. What a word is depends on what is expected (a path, a
 * password, a table), so the grammar asks for each in turn. Keywords ignore case, and commas
 * between words are optional. It remembers the keywords that were tried, to suggest one in an
 * error.
 */
public final class Words {
  private static final String CURLY_QUOTES = "\u2018\u2019\u201C\u201D";

  private final String text;
  private final @Nullable Location location;
  private final List<String> tried = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private int at;
  private boolean confidential;
  private @Nullable Confinement confinement;

  private Words(String text, @Nullable Location location) {
    this.text = text;
    this.location = location;
  }

  public static Words ofCommand(String text) {
    return new Words(text, null);
  }

  /** Parses a text that holds one value and nothing else, such as a command-line option. */
  public static <T> T whole(String text, Function<Words, T> thing) {
    Words words = ofCommand(text);
    T value = thing.apply(words);
    words.end();
    return value;
  }

  static Words ofParameter(String text, Location start) {
    return new Words(text, start);
  }

  /** Subjects the paths and addresses that are read to this confinement, unless it is null. */
  public Words within(@Nullable Confinement given) {
    confinement = given;
    return this;
  }

  /** Runs a check if there is a confinement, and reports a refusal at the current line. */
  public void confine(Consumer<Confinement> check) {
    try {
      if (confinement != null) {
        check.accept(confinement);
      }
    } catch (Fault refusal) {
      throw location == null ? refusal : location().error(refusal.problem(), refusal.remedy());
    }
  }

  /** Keeps later errors from quoting any word, since it might be a misplaced password. */
  public void confidential() {
    confidential = true;
  }

  public boolean isConfidential() {
    return confidential;
  }

  /** Adds a note for the user that something was accepted but has no effect. */
  public void note(String note) {
    notes.add(note);
  }

  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** Skips blanks and commas, and returns whether nothing is left. */
  public boolean atEnd() {
    while (at < text.length()
        && (Character.isWhitespace(text.charAt(at)) || text.charAt(at) == ',')) {
      at++;
    }
    return at == text.length();
  }

  /** Takes the next word if it is one of these spellings. */
  public boolean accept(String... spellings) {
    if (!atEnd()) {
      for (String keyword : spellings) {
        int end = at + keyword.length();
        if (text.regionMatches(true, at, keyword, 0, keyword.length())
            && (end == text.length() || endsKeyword(text.charAt(end)))) {
          moveTo(end);
          return true;
        }
      }
    }
    tried.add(spellings[0]);
    return false;
  }

  public boolean accept(char symbol) {
    if (!atEnd() && text.charAt(at) == symbol) {
      moveTo(at + 1);
      return true;
    }
    return false;
  }

  /** Takes what comes next if it matches. Unlike the other methods it passes over no comma. */
  public @Nullable String match(Pattern pattern) {
    while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
      at++;
    }
    Matcher next = pattern.matcher(text).region(at, text.length());
    if (!next.lookingAt()) {
      return null;
    }
    moveTo(next.end());
    return next.group();
  }

  /** Takes the next word if it is one of these keywords, and returns which; otherwise null. */
  @SafeVarargs
  public final <T> @Nullable T acceptOneOf(T... keywords) {
    for (T keyword : keywords) {
      if (accept(keyword.toString())) {
        return keyword;
      }
    }
    return null;
  }

  /** Like {@link #acceptOneOf}, but fails and says that {@code what} was expected. */
  @SafeVarargs
  @SuppressWarnings("varargs") // acceptOneOf only reads the array.
  public final <T> T expectOneOf(String what, T... keywords) {
    T found = acceptOneOf(keywords);
    if (found == null) {
      throw unexpected(what);
    }
    return found;
  }

  /** Returns the constant that the next word names. */
  public <E extends Enum<E>> E choice(Class<E> type) {
    return expectOneOf("a keyword", type.getEnumConstants());
  }

  public void expect(String keyword) {
    if (!accept(keyword)) {
      throw unexpected(keyword);
    }
  }

  public void expect(char symbol) {
    if (!accept(symbol)) {
      throw unexpected("'" + symbol + "'");
    }
  }

  /** Refuses anything that is left. */
  public void end() {
    if (!atEnd()) {
      throw unexpected(tried.isEmpty() ? "nothing more" : "an option");
    }
  }

  /** The next word without taking it; empty at the end. */
  public String peek() {
    return atEnd() ? "" : text.substring(at, Math.max(at + 1, endOfBare("();")));
  }

  /** A word in quotes, or up to the next blank, comma, bracket or semicolon. */
  public String word(String what) {
    return word(what, "();");
  }

  /** A word in quotes, or up to the next blank, comma or one of {@code stops}. */
  public String word(String what, String stops) {
    if (atEnd()) {
      throw unexpected(what);
    }
    if (text.charAt(at) == '"' || text.charAt(at) == '\'') {
      return quoted();
    }
    String word = text.substring(at, endOfBare(stops));
    if (word.isEmpty()
        || word.chars().anyMatch(c -> CURLY_QUOTES.indexOf(c) >= 0)
        || word.startsWith("<")
        || word.contains("${")
        || word.contains("{{")) {
      throw unexpected(what);
    }
    moveTo(at + word.length());
    return word;
  }

  /** Parses a database address. A comma belongs to it if more of a list of hosts follows. */
  public String address(String what) {
    StringBuilder address = new StringBuilder(word(what, ""));
    while (address.indexOf("://") >= 0
        && text.startsWith(",", at)
        && text.substring(at + 1).matches("(?s)[^\\s,]*[:/.].*|[^\\s,]+,\\S*[:/].*")) {
      address.append(',').append(word(what, ""));
    }
    confine(limits -> limits.requireAddress(address.toString()));
    return address.toString();
  }

  public String secret() {
    confidential = true;
    if (atEnd()) {
      throw unexpected("a password");
    }
    if (text.charAt(at) == '"' || text.charAt(at) == '\'') {
      return quoted();
    }
    String secret = text.substring(at, Line.endOfBareSecret(text, at));
    moveTo(at + secret.length());
    return secret;
  }

  /** Parses a path, and turns the backslashes of Windows into slashes. */
  public String pathText(String what) {
    return pathText(what, Confinement.Use.DATA);
  }

  public String pathText(String what, Confinement.Use use) {
    String path = word(what).replace('\\', '/');
    if (path.isBlank() || path.indexOf('\0') >= 0) {
      throw error("this is no path.", "Give " + what + ".");
    }
    confine(limits -> limits.requirePath(path, use));
    return path;
  }

  /** Parses the path of a file to read, and resolves it against {@code base}. */
  public Path path(Path base, String what) {
    return base.resolve(pathText(what, Confinement.Use.INCLUDE)).normalize();
  }

  public boolean atNumber() {
    return !atEnd() && text.charAt(at) >= '0' && text.charAt(at) <= '9';
  }

  public long number(String what, long least, long most) {
    String word = peek();
    if (!word.matches("-?\\d{1,18}")) {
      throw unexpected(what + ", a whole number");
    }
    long number = Long.parseLong(word);
    if (number < least || number > most) {
      throw error(
          number + " is out of range for " + what + ".",
          "Give a number from " + least + " to " + most + ".");
    }
    moveTo(at + word.length());
    return number;
  }

  public int integer(String what, int least, int most) {
    return (int) number(what, least, most);
  }

  public int port() {
    return integer("a port", 1, 65535);
  }

  /** Skips the value of an option that has no effect: a number, a text in brackets, or nothing. */
  public void skipValue() {
    if (accept('(')) {
      for (int open = 1; open > 0 && at < text.length(); at++) {
        open += text.charAt(at) == '(' ? 1 : text.charAt(at) == ')' ? -1 : 0;
      }
    } else if (atNumber()) {
      word("a number");
    }
  }

  public Lsn lsn() {
    try {
      Lsn lsn = Lsn.parse(peek().replaceAll("['\"]", ""));
      word("an LSN");
      return lsn;
    } catch (IllegalArgumentException e) {
      throw unexpected("an LSN such as 0/16B3748");
    }
  }

  /** {@code schema.table}, with wildcards. Unquoted letters fold to lower case. */
  public TablePattern tablePattern() {
    return tablePattern(NamePattern.ANY);
  }

  /** Parses a table pattern, which is in {@code database} unless it has three parts. */
  public TablePattern tablePattern(NamePattern database) {
    List<NamePattern> parts = new ArrayList<>(List.of(name()));
    while (text.startsWith(".", at) && parts.size() < 3) {
      at++;
      parts.add(namePattern());
    }
    if (parts.size() == 1) {
      throw error(
          "the table " + parts.get(0) + " has no schema.",
          "Write schema.table, for example public." + parts.get(0) + ".");
    }
    int schema = parts.size() - 2;
    return new TablePattern(
        schema == 0 ? database : parts.get(0), parts.get(schema), parts.get(schema + 1));
  }

  public TableName tableName() {
    TablePattern pattern = tablePattern();
    TableName name = pattern.exactName();
    if (name == null) {
      throw error(pattern + " has a wildcard.", "Name one table.");
    }
    return name;
  }

  /** A name of one part: any run of quoted and unquoted chunks. Wildcards count outside quotes. */
  public NamePattern name() {
    atEnd();
    return namePattern();
  }

  private NamePattern namePattern() {
    NamePattern.Builder name = new NamePattern.Builder();
    while (at < text.length()) {
      int c = text.codePointAt(at);
      if (c == '"') {
        name.literal(quoted());
      } else if (c == '*'
          || c == '?'
          || c == '_'
          || Character.isLetterOrDigit(c)
          || (!name.isEmpty() && (c == '$' || c == '#'))) {
        name.unquoted(c);
        moveTo(at + Character.charCount(c));
      } else {
        break;
      }
    }
    if (name.isEmpty()) {
      throw unexpected("a name");
    }
    return name.build();
  }

  /** Takes all that is left, as it was typed. */
  public String rest() {
    String rest = atEnd() ? "" : text.substring(at).strip();
    moveTo(text.length());
    return rest;
  }

  /** Returns the cursor's line in the parameter file. A command has no location. */
  public Location location() {
    Location start = requireNonNull(location);
    int breaks = (int) text.substring(0, at).chars().filter(c -> c == '\n').count();
    return new Location(start.file(), start.line() + breaks);
  }

  public Fault error(String problem, String remedy) {
    return location != null
        ? location().error(problem, remedy)
        : new Fault(
            Code.BAD_COMMAND,
            Character.toUpperCase(problem.charAt(0)) + problem.substring(1),
            remedy);
  }

  /** An error for the next word, where {@code expected} should stand. */
  public Fault unexpected(String expected) {
    String found = peek();
    String options =
        tried.isEmpty()
            ? ""
            : "Possible here: " + String.join(", ", new LinkedHashSet<>(tried)) + ".";
    if (found.isEmpty()) {
      return error("expected " + expected + " at the end.", tried.size() > 1 ? options : "Add it.");
    }
    if (confidential) {
      return error(
          "expected %s, and found something else (not shown, as it might be a password)."
              .formatted(expected),
          (options + " Put a password that has blanks or commas in double quotes.").strip());
    }
    String remedy = (Spelling.suggestion(found, tried) + options).strip();
    if (found.chars().anyMatch(c -> CURLY_QUOTES.indexOf(c) >= 0)) {
      remedy = "Replace the curly quotes by straight ones.";
    } else if (found.startsWith("<") || found.startsWith("$") || found.startsWith("{")) {
      remedy =
          "This looks like a placeholder that was never filled in, or a variable that is not set.";
    } else if (found.startsWith("#")) {
      remedy = "No such macro is defined. A comment begins with --, not with #.";
    } else if (location != null && location().line() > location.line()) {
      remedy = ("Is a semicolon or a bracket missing in the lines before? " + remedy).strip();
    }
    return error(
        "expected " + expected + ", and found " + StringUtils.left(found, 60) + ".",
        remedy.isEmpty() ? "Correct it, and try again." : remedy);
  }

  private String quoted() {
    String quote = text.substring(at, at + 1);
    int end = Line.endOfQuote(text, at);
    String inner = text.substring(at + 1, end);
    if (!inner.replace(quote + quote, "").endsWith(quote) || inner.indexOf('\n') >= 0) {
      throw error("a quote is not closed.", "Add the closing " + quote + " on the same line.");
    }
    moveTo(end);
    return inner.substring(0, inner.length() - 1).replace(quote + quote, quote);
  }

  private int endOfBare(String stops) {
    int end = at;
    while (end < text.length()
        && !Character.isWhitespace(text.charAt(end))
        && text.charAt(end) != ','
        && stops.indexOf(text.charAt(end)) < 0) {
      end++;
    }
    return end;
  }

  private static boolean endsKeyword(char c) {
    return Character.isWhitespace(c) || ",();=!'\"".indexOf(c) >= 0;
  }

  private void moveTo(int index) {
    at = index;
    tried.clear();
  }
}
