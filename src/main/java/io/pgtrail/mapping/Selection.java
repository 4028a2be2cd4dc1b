package io.pgtrail.mapping;

import io.pgtrail.change.TableName;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.params.TablePattern;
import io.pgtrail.params.TableRule;
import java.util.List;
import java.util.function.Function;

/** Which tables an Extract takes. A partition is taken, or excluded, with any table above it. */
public final class Selection {
  private final List<TableRule> rules;
  private final RuleIndex<TableRule> included;
  private final RuleIndex<TablePattern> excluded;

  public Selection(ExtractParameters parameters, String database, String ownSchema) {
    rules = parameters.tables();
    included = new RuleIndex<>(rules, TableRule::pattern, database, ownSchema);
    excluded = new RuleIndex<>(parameters.excluded(), Function.identity(), database, ownSchema);
  }

  public List<TableRule> rules() {
    return rules;
  }

  /** The TABLE statements that take the table with this lineage; none if it is not taken. */
  public List<TableRule> rulesFor(List<TableName> lineage) {
    return excludes(lineage) ? List.of() : included.matching(lineage);
  }

  public boolean takes(List<TableName> lineage) {
    return !rulesFor(lineage).isEmpty();
  }

  public boolean excludes(List<TableName> lineage) {
    return !excluded.matching(lineage).isEmpty();
  }
}
