package io.pgtrail.mapping.expression;

import io.pgtrail.model.Spelling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.lang3.StringUtils;

/** The table of all @functions. The manual is generated from it. */
public final class Functions {
  private static final Functions ALL = new Functions();

  /** A function, which takes from {@code least} to {@code most} arguments. */
  public record Definition(
      String syntax, int least, int most, String description, Function<Call, Term> compiler) {}

  private final Map<String, Definition> byName = new LinkedHashMap<>();

  private Functions() {
    ChoiceFunctions.defineIn(this);
    RowFunctions.defineIn(this);
    TextFunctions.defineIn(this);
    DateFunctions.defineIn(this);
  }

  /** The syntax gives the number of arguments: brackets are optional, and "..." repeats. */
  void define(String syntax, String description, Function<Call, Term> compiler) {
    define(
        syntax,
        syntax.contains("...") ? Integer.MAX_VALUE : arguments(syntax),
        description,
        compiler);
  }

  void define(String syntax, int most, String description, Function<Call, Term> compiler) {
    int least = arguments(StringUtils.substringBefore(syntax, '['));
    String name = StringUtils.substringBefore(syntax, ' ');
    byName.put(name, new Definition(syntax, least, most, description, compiler));
  }

  private static int arguments(String syntax) {
    return syntax.matches(".*\\([^)].*") ? StringUtils.countMatches(syntax, ',') + 1 : 0;
  }

  public static List<Definition> entries() {
    return List.copyOf(ALL.byName.values());
  }

  static Term compile(Call call) {
    Definition function = ALL.byName.get(call.name());
    if (function == null) {
      throw call.error(
          "there is no function " + call.name() + ".",
          call.name().equals("@GETVAL")
              ? "It reads the results of SQLEXEC, which pgtrail does not run. Look the value up in a trigger on the target."
              : Spelling.suggestion(call.name(), ALL.byName.keySet())
                  + "docs/parameters.md lists them all.");
    }
    if (call.size() < function.least() || call.size() > function.most()) {
      String given = call.size() + (call.size() == 1 ? " argument." : " arguments.");
      throw call.error(call.name() + " cannot take " + given, "Write " + function.syntax() + ".");
    }
    return function.compiler().apply(call);
  }
}
