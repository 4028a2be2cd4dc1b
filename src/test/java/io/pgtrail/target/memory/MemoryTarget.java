package io.pgtrail.target.memory;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.Sink;
import io.pgtrail.target.Target;
import io.pgtrail.target.state.TableRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.Predicate;

/** Keeps the first column of each changed row. A test may have any call of its sink fail. */
public final class MemoryTarget implements Target {
  private static final Map<String, MemoryTarget> ALL = new ConcurrentHashMap<>();

  /** All that one commit has left. */
  public record Commit(List<String> keys, List<TableRecord> tables, Checkpoint checkpoint) {}

  /** Hears the name of each call, and may throw. */
  public Consumer<String> onCall = call -> {};

  /** Sees each event that a sink is given, whether or not it is committed later. */
  public Consumer<Event> onEvent = event -> {};

  /** The keys that are refused with a unique violation. */
  public Predicate<String> refuses = key -> false;

  /** What keeps transactions back, as a load does; null if nothing does. */
  public Hold hold;

  /** Whether a batch of so many rows is large enough. */
  public IntPredicate wantsCommitAt = rows -> true;

  /** Whether a flush can be started early. A refused key then fails the next flush. */
  public boolean flushesEarly;

  /** How many of the last commits that brought rows a crash of the target would undo. */
  public int volatileCommits;

  public final List<Commit> commits =
      new ArrayList<>(List.of(new Commit(List.of(), List.of(), null)));

  public static MemoryTarget named(String name) {
    return ALL.computeIfAbsent(name, unused -> new MemoryTarget());
  }

  /** Replaces the target of this name with an empty one. */
  public static MemoryTarget renew(String name) {
    ALL.remove(name);
    return named(name);
  }

  public Commit last() {
    return commits.get(commits.size() - 1);
  }

  /** The last commit that a crash would leave. */
  public Commit durable() {
    int index = commits.size() - 1;
    for (int left = volatileCommits; left > 0 && index > 1; index--) {
      left -= commits.get(index).keys().size() > commits.get(index - 1).keys().size() ? 1 : 0;
    }
    return commits.get(index);
  }

  public void crash() {
    commits.subList(commits.lastIndexOf(durable()) + 1, commits.size()).clear();
  }

  @Override
  public Sink open(SessionRole role) {
    onCall.accept("open");
    return new MemorySink(this);
  }

  @Override
  public boolean keepsRows() {
    return false;
  }

  @Override
  public String adviceOn(TableRecord table) {
    return null;
  }

  @Override
  public void check(
      TableMap map,
      String database,
      SourceId source,
      Collection<TableDefinition> tables,
      Findings findings) {}

  @Override
  public Checkpoint checkpoint(SourceId source) {
    return last().checkpoint();
  }

  @Override
  public void forget(SourceId source) {
    commits.add(new Commit(last().keys(), List.of(), null));
  }
}
