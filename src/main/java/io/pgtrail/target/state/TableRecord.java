package io.pgtrail.target.state;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a target keeps about one of the tables that a Replicat feeds.
 *
 * @param unfinished what CREATETABLES has yet to do for it
 * @param unvalidatedKeys the target's OIDs of its foreign keys that were made NOT VALID because a
 *     table lacked rows
 * @param hadUnloggedRows whether it is unlogged, and had rows at the last commit
 */
public record TableRecord(
    TableName target,
    TableState state,
    List<RecordedSource> sources,
    Contents contents,
    Creating unfinished,
    List<Long> unvalidatedKeys,
    boolean hadUnloggedRows) {

  /** Whose the table's rows are. */
  public enum Contents {
    /** This Replicat has put none there. */
    FOREIGN,
    OURS,
    /** A load has begun to replace them, so the next load empties the table first. */
    TO_BE_REPLACED
  }

  public enum Creating {
    NOTHING,
    TABLES,
    ALL
  }

  public static TableRecord initial(TableName target) {
    TableState state = TableState.initial();
    return new TableRecord(
        target, state, List.of(), Contents.FOREIGN, Creating.NOTHING, List.of(), false);
  }

  /** Fails if the state does not allow the event. */
  public TableRecord after(TableEvent event) {
    TableState next = Transitions.next(state, event);
    if (next == null) {
      throw new Fault(
          Code.TABLE_STATE,
          "%s is %s, which does not allow the step %s. Nothing was changed."
              .formatted(target, state.name(), event.getClass().getSimpleName()),
          "Another command has changed its state meanwhile. INFO shows what it needs now.");
    }
    boolean isFilled =
        event instanceof TableEvent.Copied
            || event instanceof TableEvent.Declared
            || event instanceof TableEvent.Adopted
            || (next instanceof TableState.Live && !next.equals(state));
    Contents filled = isFilled ? Contents.OURS : contents;
    return new TableRecord(
        target, next, sources, filled, unfinished, unvalidatedKeys, hadUnloggedRows);
  }

  public @Nullable RecordedSource sourceLike(RecordedSource other) {
    return sources.stream().filter(other::isSameTable).findFirst().orElse(null);
  }

  /** Whether one of these sources has other filters or mappings than its rows have come through. */
  public boolean hasOtherRulesThan(List<RecordedSource> current) {
    return current.stream()
        .anyMatch(seen -> sources.stream().anyMatch(known -> known.contradicts(seen)));
  }

  /** With this source added, or brought up to date. */
  public TableRecord fedBy(RecordedSource seen) {
    RecordedSource known = sourceLike(seen);
    return withSources(
        Stream.concat(
                sources.stream().filter(other -> !other.equals(known)),
                Stream.of(known == null ? seen : known.updatedBy(seen)))
            .toList());
  }

  /** For a table that has been loaded or verified through just these rules of these sources. */
  public TableRecord provenFor(List<RecordedSource> current) {
    TableRecord record =
        withSources(
            sources.stream()
                .map(
                    known ->
                        current.stream().anyMatch(known::isSameTable)
                            ? known.withoutRules()
                            : known)
                .toList());
    for (RecordedSource source : current) {
      record = record.fedBy(source);
    }
    return record;
  }

  public TableRecord withSources(List<RecordedSource> newSources) {
    return new TableRecord(
        target, state, newSources, contents, unfinished, unvalidatedKeys, hadUnloggedRows);
  }

  public TableRecord named(TableName newTarget) {
    return new TableRecord(
        newTarget, state, sources, contents, unfinished, unvalidatedKeys, hadUnloggedRows);
  }

  public TableRecord with(Contents newContents) {
    return new TableRecord(
        target, state, sources, newContents, unfinished, unvalidatedKeys, hadUnloggedRows);
  }

  public TableRecord with(Creating newUnfinished) {
    return new TableRecord(
        target, state, sources, contents, newUnfinished, unvalidatedKeys, hadUnloggedRows);
  }

  /** With at least this much left for CREATETABLES to do. */
  public TableRecord awaiting(Creating more) {
    return more.compareTo(unfinished) > 0 ? with(more) : this;
  }

  public boolean isUnfinished() {
    return unfinished != Creating.NOTHING;
  }

  public TableRecord withUnvalidatedKeys(List<Long> keys) {
    return new TableRecord(target, state, sources, contents, unfinished, keys, hadUnloggedRows);
  }

  public TableRecord withUnloggedRows(boolean hasRows) {
    return new TableRecord(target, state, sources, contents, unfinished, unvalidatedKeys, hasRows);
  }

  /** Whether a MAP still sends any table here. */
  public boolean isMappedBy(TableMap map) {
    return map.sourceOf(target) != null
        || sources.stream().anyMatch(source -> map.digestOf(source.name(), target) != null);
  }

  public TableRecord knowing(RecordedSource source) {
    return sourceLike(source) == null ? fedBy(source) : this;
  }

  public TableRecord without(RecordedSource source) {
    return withSources(sources.stream().filter(known -> !known.isSameTable(source)).toList());
  }

  /** Whether it has all rows that its source had at this LSN, and none of a later time. */
  public boolean isCompleteAt(Lsn lsn) {
    return state.streams() && !lsn.isBefore(state.from());
  }

  /** Returns true if the record has this source as it is, so that nothing needs to be stored. */
  public boolean isFedBy(RecordedSource seen) {
    RecordedSource known = sourceLike(seen);
    return known != null
        && known.oid() != 0
        && contents == Contents.OURS
        && known.name().equals(seen.name())
        && known.upstream().containsAll(seen.upstream())
        && Objects.equals(known.map(), seen.map())
        && (seen.scope().isEmpty() || seen.scope().equals(known.scope()));
  }

  public boolean matches(TablePattern pattern) {
    return pattern.matches(target)
        || sources.stream().anyMatch(source -> pattern.matches(source.name()));
  }

  /** Whether it is LIVE, and its rows have come through the rules that these sources have now. */
  public boolean isProvenFor(List<RecordedSource> current) {
    return state instanceof TableState.Live && !hasOtherRulesThan(current);
  }

  /** Makes the table UNPROVEN even if this LSN lies before its load's snapshot. */
  public TableRecord doubtedFrom(Lsn lsn) {
    return after(new TableEvent.Doubted(lsn.max(state.from())));
  }
}
