package io.pgtrail.target.postgres;

import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.TableName;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * What SEND has said about HANDLECOLLISIONS. It beats the parameter file, until the process ends.
 */
public final class CollisionSwitch {
  private record Order(@Nullable TablePattern tables, boolean on) {}

  private final Deque<Order> newestFirst = new java.util.concurrent.ConcurrentLinkedDeque<>();

  /** For all tables if none are given. */
  public void set(@Nullable TablePattern tables, boolean on) {
    newestFirst.push(new Order(tables, on));
  }

  public boolean isOn(TablePlan plan, TableName source) {
    return newestFirst.stream()
        .filter(
            order ->
                order.tables() == null
                    || order.tables().matches(plan.target().name())
                    || order.tables().matches(source))
        .findFirst()
        .map(Order::on)
        .orElse(plan.rule().toggles().has(Toggles.Toggle.HANDLECOLLISIONS));
  }
}
