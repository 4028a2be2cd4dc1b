package io.pgtrail.target.postgres;

import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.Mailbox;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * What SEND has said about HANDLECOLLISIONS. It beats the parameter file, until the process ends.
 */
public final class CollisionSwitch {
  private record Order(@Nullable TablePattern tables, boolean on) {}

  private final Deque<Order> newestFirst = new ConcurrentLinkedDeque<>();

  public CollisionSwitch(Mailbox mailbox, Notices notices) {
    for (boolean on : List.of(true, false)) {
      mailbox.on(
          on ? Mailbox.Action.HANDLECOLLISIONS : Mailbox.Action.NOHANDLECOLLISIONS,
          tables -> {
            newestFirst.push(
                new Order(tables.isEmpty() ? null : Words.whole(tables, Words::tablePattern), on));
            String done =
                "HANDLECOLLISIONS is "
                    + (on ? "on" : "off")
                    + " for "
                    + (tables.isEmpty() ? "all tables" : tables)
                    + ", until the process ends.";
            notices.tell(Code.PROCESS_EVENT, done);
            return done;
          });
    }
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
