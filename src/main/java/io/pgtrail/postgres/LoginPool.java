package io.pgtrail.postgres;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.pgtrail.model.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * The HikariCP pool of one login. HikariCP retries a failed login until the borrower's time is up,
 * which would hide the server's message and could lock the account. So the first failure is kept,
 * given to the borrowers, and retires the pool.
 */
final class LoginPool {
  private static final int MAX_CONNECTIONS = 8;

  /** A waiting borrower checks this often for a failed login. HikariCP allows no shorter time. */
  private static final int WAIT_MILLIS = 250;

  private static final int CHECK_TIMEOUT_MILLIS = 2000;

  static {
    // HikariCP would lend a connection untested for 500 ms after its last use, though its backend
    // may be gone.
    System.getProperties().putIfAbsent("com.zaxxer.hikari.aliveBypassWindowMs", "-1");
  }

  private final Semaphore free = new Semaphore(MAX_CONNECTIONS);
  private final String purpose;
  private final HikariDataSource pool;
  private volatile @Nullable RuntimeException loginFailure;
  private volatile boolean retired;

  LoginPool(Endpoint endpoint, String purpose) {
    this.purpose = purpose;
    HikariConfig config = new HikariConfig();
    config.setPoolName(purpose + " " + endpoint);
    config.setDataSource(
        new PGSimpleDataSource() {
          @Override
          public Connection getConnection() {
            return logIn(endpoint, purpose);
          }
        });
    config.setMaximumPoolSize(MAX_CONNECTIONS);
    config.setMinimumIdle(0);
    config.setInitializationFailTimeout(-1);
    config.setConnectionTimeout(WAIT_MILLIS);
    config.setValidationTimeout(CHECK_TIMEOUT_MILLIS);
    config.setExceptionOverride(new NoEvictionOnError());
    pool = new HikariDataSource(config);
  }

  private Connection logIn(Endpoint endpoint, String purpose) {
    requireNoLoginFailure();
    try {
      return Connections.open(endpoint, purpose);
    } catch (RuntimeException e) {
      retire();
      loginFailure = e;
      throw e;
    }
  }

  private void requireNoLoginFailure() {
    RuntimeException failure = loginFailure;
    if (failure != null) {
      throw failure;
    }
  }

  /** After a success the caller must {@link #borrow}. Until then the pool is not closed. */
  boolean tryReserve() {
    return free.tryAcquire();
  }

  ConnectionPools.Lease borrow() {
    try {
      return new ConnectionPools.Lease(awaitConnection(), this::takeBack);
    } catch (RuntimeException e) {
      free.release();
      throw e;
    }
  }

  /** The login's own timeouts bound this wait. */
  private Connection awaitConnection() {
    while (true) {
      try {
        return pool.getConnection();
      } catch (SQLTransientConnectionException notYet) {
        requireNoLoginFailure();
      } catch (SQLException interrupted) {
        throw Fault.of(interrupted);
      }
    }
  }

  /** A connection that is in use is closed when it comes back. */
  void closeIdleConnections() {
    pool.getHikariPoolMXBean().softEvictConnections();
  }

  void retire() {
    retired = true;
  }

  boolean isRetired() {
    return retired;
  }

  /**
   * A retired pool stays open until its last lease has ended, since HikariCP would abort that work.
   */
  boolean closeIfFinished() {
    boolean finished = retired && free.tryAcquire(MAX_CONNECTIONS);
    if (finished) {
      pool.close();
    }
    return finished;
  }

  private void takeBack(Connection connection) {
    try {
      connection.setNetworkTimeout(Runnable::run, CHECK_TIMEOUT_MILLIS);
      Connections.reset(connection, purpose);
      connection.close();
    } catch (SQLException brokenOrInTransaction) {
      pool.evictConnection(connection);
    } finally {
      free.release();
    }
  }
}
