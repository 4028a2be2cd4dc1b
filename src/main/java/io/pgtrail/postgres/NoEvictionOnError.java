package io.pgtrail.postgres;

import com.zaxxer.hikari.SQLExceptionOverride;
import java.sql.SQLException;

/**
 * Keeps HikariCP from closing a connection that is in use after SQLSTATE 0A000, which callers
 * expect and handle. The reset at the end of a lease finds the connections that are really broken.
 */
@SuppressWarnings("SameNameButDifferent") // HikariCP names its enum Override.
final class NoEvictionOnError implements SQLExceptionOverride {
  @java.lang.Override
  public SQLExceptionOverride.Override adjudicate(SQLException failure) {
    return SQLExceptionOverride.Override.DO_NOT_EVICT;
  }
}
