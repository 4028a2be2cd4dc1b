package io.pgtrail.mapping;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * Finds the rules whose pattern matches a table. Exact names are looked up, not searched, so a file
 * with thousands of them costs no more for each table than a short one.
 *
 * @param <R> a TABLE or MAP statement
 */
public final class RuleIndex<R> {
  private final List<R> rules;
  private final Function<R, TablePattern> patternOf;
  private final String ownSchema;
  private final Map<TableName, List<Integer>> exact = new HashMap<>();
  private final List<Integer> wild = new ArrayList<>();

  /** Wildcards never match {@code ownSchema}. Rules for another database match nothing. */
  public RuleIndex(
      List<R> rules, Function<R, TablePattern> patternOf, String database, String ownSchema) {
    this.rules =
        rules.stream().filter(rule -> patternOf.apply(rule).database().matches(database)).toList();
    this.patternOf = patternOf;
    this.ownSchema = ownSchema;
    for (int i = 0; i < this.rules.size(); i++) {
      TableName name = patternOf.apply(this.rules.get(i)).exactName();
      (name == null ? wild : exact.computeIfAbsent(name, unused -> new ArrayList<>())).add(i);
    }
  }

  /** Returns the rules that match any of these names, in the file's order. */
  public List<R> matching(List<TableName> names) {
    Set<Integer> found = new TreeSet<>();
    for (TableName name : names) {
      found.addAll(exact.getOrDefault(name, List.of()));
      if (!name.schema().equals(ownSchema)) {
        wild.stream().filter(i -> patternOf.apply(rules.get(i)).matches(name)).forEach(found::add);
      }
    }
    return found.stream().map(rules::get).toList();
  }
}
