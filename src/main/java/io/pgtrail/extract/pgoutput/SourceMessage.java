package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a walsender sends. Tables go by OID, which an earlier {@link Relation} explains. */
public sealed interface SourceMessage {
  /** Everything that committed before {@code lsn} has been sent. */
  record Keepalive(Lsn lsn, boolean wantsReply) implements SourceMessage {}

  record Begin(Lsn commitLsn, Instant commitTime, int xid) implements SourceMessage {}

  record Commit(Lsn commitLsn, Lsn endLsn, Instant commitTime) implements SourceMessage {}

  /** Follows the Begin of a transaction that a replication origin made. */
  record Origin(String name) implements SourceMessage {}

  record Relation(int oid, TableName name, ReplicaIdentity identity, List<Attribute> attributes)
      implements SourceMessage {}

  /** A column of a {@link Relation}. */
  record Attribute(String name, boolean key, int typeOid, int typeModifier) {}

  record Type(int oid, String schema, String name) implements SourceMessage {}

  record Change(RowChange.Kind kind, int relation, @Nullable Row before, @Nullable Row after)
      implements SourceMessage {}

  record Truncate(List<Integer> relations, boolean restartIdentity) implements SourceMessage {}

  /** From pg_logical_emit_message, which any role may call. */
  record Emitted(boolean transactional, String prefix, ByteBuffer content)
      implements SourceMessage {}

  /** Opens a block of a transaction that has yet to commit. */
  record StreamStart(int xid, boolean isFirst) implements SourceMessage {}

  /**
   * A message of such a block, as protocol 1 would have sent it. {@code xid} is its
   * subtransaction's, or zero.
   */
  record Streamed(int xid, ByteBuffer content) implements SourceMessage {}

  record StreamStop() implements SourceMessage {}

  record StreamCommit(int xid, Commit commit) implements SourceMessage {}

  /**
   * Without streaming it refers to nothing that was sent, but some servers send it all the same.
   */
  record StreamAbort(int xid, int subtransaction) implements SourceMessage {}
}
