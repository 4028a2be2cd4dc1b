/**
 * Reads a source's committed transactions from a logical replication slot into trails, and manages
 * the slot and the publications.
 *
 * <pre>
 * walsender
 *     |                                    ^
 *     | poll                               | 4. confirm
 *     v                                    |
 * ChangeFeed -----------------------&gt; CaptureLoop
 *                                       |      |
 *                             1. append |      | 2. fsync the trails
 *                                       v      v 3. write and fsync the checkpoint
 *                   Transcriber, Distributor -&gt; TrailSet
 * </pre>
 *
 * <h2>Positions</h2>
 *
 * <p>At all times {@code confirmed_flush_lsn <= checkpoint LSN <= decoded LSN}. The server discards
 * what lies before the first, and a crash discards what lies after the second, so this order is
 * what keeps a transaction from being lost. The checkpoint alone says where capture resumes. The
 * slot cannot, since the server saves its position only now and then, and would send transactions
 * twice after a crash.
 *
 * <p>A clean stop, a lost connection and a crash all resume the same way. {@code Extract} recovers
 * the trails to the checkpoint, {@code SourceHistory} checks that the system identifier, the
 * timeline and the slot can continue from exactly there, and decoding starts at that LSN. The check
 * is needed because a walsender that is asked for an LSN which its slot has passed starts later
 * without an error.
 *
 * <h2>Quiet sources</h2>
 *
 * <p>A slot retains WAL even when no captured table changes, so positions from keepalives are
 * checkpointed and confirmed too, about once a second. At the same rate {@code Heartbeats} samples
 * the source's clock and the end of its WAL. Once decoding has passed a sample, a heartbeat tells
 * the trail's readers that they have every commit up to that time, which is how they can tell an
 * idle source from a stalled Extract.
 *
 * <h2>Threads</h2>
 *
 * <p>The Extract's own thread runs {@code CaptureLoop}, and is the only one that writes the trails
 * or chooses the LSN to confirm. The thread "status" sends standby status updates, so that a slow
 * fsync does not run into wal_sender_timeout. The thread "tables" ({@code SourceWatch}) keeps the
 * publications in step with TABLE and samples sequences and the slot, on its own connection, so
 * that a locked table does not stall capture. The thread "heartbeats" takes their samples. The
 * loop's thread rethrows a failure of any of them.
 */
@NullMarked
package io.pgtrail.extract;

import org.jspecify.annotations.NullMarked;
