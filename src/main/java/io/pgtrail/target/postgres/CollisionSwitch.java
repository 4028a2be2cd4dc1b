package io.pgtrail.target.postgres;

import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.Mailbox;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/** Keeps the HANDLECOLLISIONS orders of SEND, which override the parameter file until exit. */
public final class CollisionSwitch {
  private record Order(@Nullable TablePattern tables, boolean on) {}

  private final Deque<Order> newestFirst = new ConcurrentLinkedDeque<>();

  public CollisionSwitch(Mailbox mailbox, Notices notices) {
    mailbox.on(Mailbox.Action.HANDLECOLLISIONS, tables -> obey(true, tables, notices));
    mailbox.on(Mailbox.Action.NOHANDLECOLLISIONS, tables -> obey(false, tables, notices));
  }

  private String obey(boolean on, String tables, Notices notices) {
    newestFirst.push(
        new Order(tables.isEmpty() ? null : Words.whole(tables, Words::tablePattern), on));
    String done =
        "HANDLECOLLISIONS is %s for %s, until the process ends."
            .formatted(on ? "on" : "off", tables.isEmpty() ? "all tables" : tables);
    notices.tell(Code.PROCESS_EVENT, done);
    return done;
  }

  public boolean isOn(TablePlan plan, TableName source) {
    for (Order order : newestFirst) {
      TablePattern tables = order.tables();
      if (tables == null || tables.matches(plan.target().name()) || tables.matches(source)) {
        return order.on();
      }
    }
    return plan.rule().toggles().has(Toggles.Toggle.HANDLECOLLISIONS);
  }
}
