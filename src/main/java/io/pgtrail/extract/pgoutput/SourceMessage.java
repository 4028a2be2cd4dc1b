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
  /** Adds the LSN that a message was sent for, which those that open a transaction keep. */
  default SourceMessage at(long lsn) {
    return this;
  }

  /** Everything that committed before {@code lsn} has been sent. */
  record Keepalive(Lsn lsn, boolean wantsReply) implements SourceMessage {}

  /**
   * {@code firstLsn} is at or before the transaction's first change. The feed knows it, and the
   * message does not.
   */
  record Begin(Lsn commitLsn, Instant commitTime, int xid, Lsn firstLsn) implements SourceMessage {
    public Begin(Lsn commitLsn, Instant commitTime, int xid) {
      this(commitLsn, commitTime, xid, Lsn.ZERO);
    }

    @Override
    public Begin at(long lsn) {
      return new Begin(commitLsn, commitTime, xid, new Lsn(lsn));
    }
  }

  record Commit(Lsn commitLsn, Lsn endLsn, Instant commitTime) implements SourceMessage {}

  /**
   * Follows the Begin of a transaction that a replication origin made, and has the first LSN in its
   * place.
   */
  record Origin(String name, Lsn firstLsn) implements SourceMessage {
    public Origin(String name) {
      this(name, Lsn.ZERO);
    }

    @Override
    public Origin at(long lsn) {
      return new Origin(name, new Lsn(lsn));
    }
  }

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
  record StreamStart(int xid, boolean isFirst, Lsn lsn) implements SourceMessage {
    public StreamStart(int xid, boolean isFirst) {
      this(xid, isFirst, Lsn.ZERO);
    }

    @Override
    public StreamStart at(long sentFor) {
      return new StreamStart(xid, isFirst, new Lsn(sentFor));
    }
  }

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
