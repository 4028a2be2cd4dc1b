package io.pgtrail.mapping;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    BitSet found = new BitSet();
    for (TableName name : names) {
      exact.getOrDefault(name, List.of()).forEach(found::set);
      for (int i : name.schema().equals(ownSchema) ? List.<Integer>of() : wild) {
        if (patternOf.apply(rules.get(i)).matches(name)) {
          found.set(i);
        }
      }
    }
    List<R> matching = new ArrayList<>();
    for (int i = found.nextSetBit(0); i >= 0; i = found.nextSetBit(i + 1)) {
      matching.add(rules.get(i));
    }
    return matching;
  }
}
