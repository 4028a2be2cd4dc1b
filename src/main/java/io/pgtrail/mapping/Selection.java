package io.pgtrail.mapping;

import static java.util.Comparator.comparing;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which tables an Extract takes. A partition is taken or excluded with any ancestor. */
public final class Selection {
  private final List<TableRule> rules;
  private final RuleIndex<TableRule> included;
  private final RuleIndex<TablePattern> excluded;
  private final RuleIndex<TablePattern> sequences;
  private final ExtractParameters parameters;
  private final String ownSchema;
  private final String database;
  private final Map<String, Selection> byTrail = new HashMap<>();
  private final Predicate<TableRule> writesToTrail;

  public Selection(ExtractParameters parameters, String database, String ownSchema) {
    this(parameters, database, ownSchema, rule -> true);
  }

  /** Selects for one trail. {@code writesToTrail} accepts the statements that write to it. */
  public Selection(
      ExtractParameters parameters,
      String database,
      String ownSchema,
      Predicate<TableRule> writesToTrail) {
    this.parameters = parameters;
    this.ownSchema = ownSchema;
    this.writesToTrail = writesToTrail;
    this.database = database;
    rules = parameters.tables().stream().filter(writesToTrail).toList();
    sequences = new RuleIndex<>(parameters.sequences(), Function.identity(), database, ownSchema);
    included = new RuleIndex<>(rules, TableRule::pattern, database, ownSchema);
    excluded = new RuleIndex<>(parameters.excluded(), Function.identity(), database, ownSchema);
  }

  public boolean takesPrivileges() {
    return parameters.common().ddl().has(DdlRules.Option.PRIVILEGES);
  }

  public List<TableRule> rules() {
    return rules;
  }

  /** Returns the TABLE statements that take the table with this lineage, which may be none. */
  public List<TableRule> rulesFor(List<TableName> lineage) {
    return excludes(lineage) ? List.of() : included.matching(lineage);
  }

  public boolean takes(List<TableName> lineage) {
    return !rulesFor(lineage).isEmpty();
  }

  public boolean excludes(List<TableName> lineage) {
    return !excluded.matching(lineage).isEmpty();
  }

  /** Returns the first statement that names the table exactly, or else the first that matches. */
  public @Nullable TableRule ruleFor(List<TableName> lineage) {
    List<TableRule> matching = rulesFor(lineage);
    TableRule chosen =
        matching.stream().min(comparing(rule -> rule.pattern().exactName() == null)).orElse(null);
    for (TableRule other : matching) {
      if (chosen != null
          && !other.equals(chosen)
          && !other.rows().isEmpty()
          && (chosen.pattern().exactName() == null || other.pattern().exactName() != null)) {
        throw other
            .location()
            .error(
                "the clauses of this TABLE would not hold for %s, which %s takes."
                    .formatted(lineage.get(0), chosen.location()),
                "Give each table one TABLE statement for each trail, or name this one without a wildcard.");
      }
    }
    return chosen;
  }

  /**
   * A sequence is taken if SEQUENCE names it, if its table is taken, or if it has no table and
   * TABLE names its schema.
   */
  public boolean takesSequence(TableName name, @Nullable TableName table) {
    if (!sequences.matching(List.of(name)).isEmpty()) {
      return true;
    }
    // On a two-way link each side advances its own sequences, so none is taken implicitly.
    if (!parameters.exclusions().tags().isEmpty()
        || !parameters.exclusions().tables().isEmpty()
        || excludes(List.of(name))) {
      return false;
    }
    return table != null ? takes(List.of(table)) : takesFrom(name.schema());
  }

  /** Returns the selection of the trail that this statement writes to. */
  public Selection forTrailOf(TableRule rule) {
    Predicate<TableRule> sameTrail = other -> Objects.equals(other.trail(), rule.trail());
    return byTrail.computeIfAbsent(
        String.valueOf(rule.trail()),
        unused -> new Selection(parameters, database, ownSchema, sameTrail));
  }

  public boolean takesFrom(String schema) {
    return !schema.equals(ownSchema)
        && rules.stream().anyMatch(rule -> rule.pattern().schema().matches(schema));
  }

  /** Returns parameter text from which another home can make the same selection. */
  public String portable() {
    return parameters.portable(writesToTrail);
  }

  /** Returns the statement of {@link #ruleFor} in the form that a {@link RenameGuard} checks. */
  public List<RenameGuard.Rule> guarded(List<TableName> lineage) {
    return Stream.ofNullable(ruleFor(lineage)).map(Selection::guarded).toList();
  }

  /** Returns the statements of all trails in that form. */
  public List<RenameGuard.Rule> guardedInAnyTrail(List<TableName> lineage) {
    return rulesFor(lineage).stream().map(Selection::guarded).toList();
  }

  private static RenameGuard.Rule guarded(TableRule rule) {
    return new RenameGuard.Rule(rule.location(), rule.pattern(), rule.rows());
  }
}
