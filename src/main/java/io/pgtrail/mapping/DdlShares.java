package io.pgtrail.mapping;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.model.Event;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.privileges.Privileges;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides what a trail gets of a DDL command, and keeps the group's history of that. */
final class DdlShares {
  private final DdlRules rules;
  private final Notices notices;
  private final ChangeCounters counters;
  private final DdlHistory history;

  DdlShares(DdlRules rules, DdlHistory history, Notices notices, ChangeCounters counters) {
    this.rules = rules;
    this.history = history;
    this.notices = notices;
    this.counters = counters;
  }

  /**
   * Returns the part of a command that a trail gets, or null if there is none. Without a DDL
   * parameter, as in most pumps, all of it passes.
   */
  @Nullable DdlCommand shareOf(
      DdlCommand given, Selection selection, Event.Begin transaction, String trail) {
    DdlCommand command = rules.has(DdlRules.Option.PRIVILEGES) ? given : Privileges.without(given);
    Map<Long, List<DdlCommand.Change>> families = new LinkedHashMap<>();
    for (DdlCommand.Change change : command.changes()) {
      DdlRules.Scope scope = scopeOf(change, selection);
      boolean isCrossUser =
          rules.has(DdlRules.Option.NOCROSSUSER) && !change.object().owner().equals(command.role());
      if (!isCrossUser && (!rules.isOn() || rules.takes(command.subject(change, scope), false))) {
        families
            .computeIfAbsent(change.relation(), unused -> new ArrayList<>())
            .add(
                scope == DdlRules.Scope.MAPPED
                    ? change
                    : new DdlCommand.Change(change.before(), change.after(), true));
      }
    }
    List<DdlCommand.Change> changes = new ArrayList<>();
    List<DdlCommand.Refill> refills = new ArrayList<>();
    List<DdlCommand.Departures> departures = new ArrayList<>();
    families.forEach(
        (relation, family) -> {
          TableRule rule =
              relation == 0 ? null : selection.ruleFor(family.get(0).object().lineage());
          changes.addAll(
              rule == null
                  ? family
                  : DdlColumns.apply(family, rule.rows(), rule.toggles(), rule.location(), false));
          if (rule != null && rule.toggles().takes(RowChange.Kind.INSERT)) {
            departures.add(
                new DdlCommand.Departures(relation, Fidelity.of(rule.toggles()).names()));
            Stream.ofNullable(command.refillOf(relation)).forEach(refills::add);
          }
        });
    // The statement's text is dropped if TABLE filters or masks anything: the client may have
    // sent other statements with it, which hold the very values that TABLE keeps out of the
    // trail.
    String statement =
        selection.rules().stream().allMatch(rule -> rule.rows().isEmpty())
            ? Secrets.mask(command.statement())
            : "";
    if (changes.isEmpty() && !command.changes().isEmpty()) {
      note(
          command,
          transaction,
          DdlHistory.Outcome.SKIPPED,
          "The DDL parameter or TABLE leaves it out.",
          List.of());
      return null;
    }
    if (changes.isEmpty()) {
      note(
          command,
          transaction,
          DdlHistory.Outcome.NOT_REPLICATED,
          command.whyUnchanged(),
          statement.isEmpty() ? List.of() : List.of(statement));
    } else {
      note(
          command,
          transaction,
          DdlHistory.Outcome.CAPTURED,
          "",
          statement.isEmpty() ? List.of() : List.of(statement));
      counters
          .counter(new ChangeCounters.Flow(trail, command.countedAs(), command.countedAs()))
          .count(ChangeCounters.Measure.DDL);
    }
    return command.with(statement, changes, refills).withDepartures(departures);
  }

  private static DdlRules.Scope scopeOf(DdlCommand.Change change, Selection selection) {
    boolean ofRelation = !change.object().lineage().isEmpty();
    boolean isMapped =
        !Boolean.TRUE.equals(change.unmapped())
            && change
                .both()
                .anyMatch(
                    object ->
                        ofRelation
                            ? selection.takes(object.lineage())
                            : object.isDatabaseWide()
                                || selection.takesFrom(object.name().schema()));
    return isMapped
        ? DdlRules.Scope.MAPPED
        : ofRelation ? DdlRules.Scope.UNMAPPED : DdlRules.Scope.OTHER;
  }

  private void note(
      DdlCommand command,
      Event.Begin transaction,
      DdlHistory.Outcome outcome,
      String remark,
      List<String> statements) {
    history.add(transaction, command.role(), command.summary(), outcome, remark, statements);
  }

  /** Writes the history of the transaction that has just ended. */
  void commit() {
    history.write(notices, rules.has(DdlRules.Option.REPORT));
  }
}
