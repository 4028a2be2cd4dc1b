package io.pgtrail.postgres;

import java.sql.Connection;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lends connections for short work: polling, the API and administrative commands. A session that
 * holds state, as apply, snapshot and replication do, comes from {@link Connections} instead.
 *
 * <p>Each login and purpose has a pool of its own. The password is part of the login, so a changed
 * one takes effect at once.
 */
public final class ConnectionPools {
  /**
   * A login gets its pool only after this long, so a one-shot command never pays for starting one.
   */
  private static final Duration POOLED_AFTER = Duration.ofSeconds(2);

  /**
   * All idle connections are closed this often, because DROP DATABASE fails if other sessions stay
   * for five seconds. HikariCP's own idleTimeout cannot be set below ten.
   */
  private static final Duration SWEEP_INTERVAL = Duration.ofSeconds(3);

  private static final Duration FORGOTTEN_AFTER = Duration.ofMinutes(1);

  /** A borrowed connection. Closing the lease gives it back. */
  public record Lease(Connection connection, Consumer<Connection> giveBack)
      implements AutoCloseable {
    @Override
    public void close() {
      giveBack.accept(connection);
    }
  }

  /** When a login was first and last asked for, by {@link System#nanoTime}, and its pool. */
  private static final class Usage {
    final long first = System.nanoTime();
    long last = first;
    @Nullable LoginPool pool;
  }

  /**
   * The key is a list, because a record's first hashCode generates code and would slow a one-shot
   * command.
   */
  private static final Map<List<Object>, Usage> USAGES = new HashMap<>();

  private static final List<LoginPool> POOLS = new CopyOnWriteArrayList<>();
  private static @Nullable Timer sweeper;

  private ConnectionPools() {}

  /** Fails as {@link Connections#open} does. {@code purpose} shows in pg_stat_activity. */
  public static Lease borrow(Endpoint endpoint, String purpose) {
    LoginPool pool = reserve(endpoint, purpose);
    return pool == null
        ? new Lease(Connections.open(endpoint, purpose), Connections::close)
        : pool.borrow();
  }

  /**
   * Returns null if the login has no pool yet, or if the caller would have to queue behind other
   * work.
   */
  private static synchronized @Nullable LoginPool reserve(Endpoint endpoint, String purpose) {
    List<Object> key =
        List.of(endpoint.hosts(), endpoint.database(), endpoint.properties(), purpose);
    Usage usage = USAGES.get(key);
    if (usage == null || (usage.pool != null && usage.pool.isRetired())) {
      USAGES.put(key, new Usage());
      return null;
    }
    usage.last = System.nanoTime();
    if (usage.pool == null && usage.last - usage.first > POOLED_AFTER.toNanos()) {
      usage.pool = new LoginPool(endpoint, purpose);
      POOLS.add(usage.pool);
      if (sweeper == null) {
        sweeper = new Timer("pool-sweeper", true);
        sweeper.schedule(new Sweep(), SWEEP_INTERVAL.toMillis(), SWEEP_INTERVAL.toMillis());
      }
    }
    return usage.pool != null && usage.pool.tryReserve() ? usage.pool : null;
  }

  private static synchronized void forgetUnused() {
    for (Iterator<Usage> usages = USAGES.values().iterator(); usages.hasNext(); ) {
      Usage usage = usages.next();
      if (System.nanoTime() - usage.last > FORGOTTEN_AFTER.toNanos()) {
        usages.remove();
        if (usage.pool != null) {
          usage.pool.retire();
        }
      }
    }
  }

  private static final class Sweep extends TimerTask {
    @Override
    public void run() {
      forgetUnused();
      POOLS.forEach(LoginPool::closeIdleConnections);
      POOLS.removeAll(POOLS.stream().filter(LoginPool::closeIfFinished).toList());
    }
  }
}
