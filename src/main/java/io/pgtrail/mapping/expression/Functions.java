package io.pgtrail.mapping.expression;

import io.pgtrail.model.Spelling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** The table of all @functions. The manual is generated from it. */
public final class Functions {
  static final int MANY = Integer.MAX_VALUE;

  /** A line of the manual. */
  public record Entry(String syntax, String description) {}

  /** A function, which takes from {@code least} to {@code most} arguments. */
  record Definition(
      String syntax, int least, int most, String description, Function<Call, Term> compiler) {
    String name() {
      return syntax.split(" ", 2)[0];
    }
  }

  private static final Map<String, Definition> ALL = new LinkedHashMap<>();

  static {
    Stream.of(ChoiceFunctions.ALL, RowFunctions.ALL, TextFunctions.ALL, DateFunctions.ALL)
        .flatMap(List::stream)
        .forEach(function -> ALL.put(function.name(), function));
  }

  private Functions() {}

  public static List<Entry> entries() {
    return ALL.values().stream()
        .map(function -> new Entry(function.syntax(), function.description()))
        .toList();
  }

  static Term compile(Call call) {
    Definition function = ALL.get(call.name());
    if (function == null) {
      throw call.error(
          "there is no function " + call.name() + ".",
          call.name().equals("@GETVAL")
              ? "It reads the results of SQLEXEC, which pgtrail does not run. Look the value up in a trigger on the target."
              : Spelling.suggestion(call.name(), ALL.keySet())
                  + "docs/parameters.md lists them all.");
    }
    if (call.size() < function.least() || call.size() > function.most()) {
      throw call.error(
          call.name()
              + " cannot take "
              + call.size()
              + (call.size() == 1 ? " argument." : " arguments."),
          "Write " + function.syntax() + ".");
    }
    return function.compiler().apply(call);
  }
}
