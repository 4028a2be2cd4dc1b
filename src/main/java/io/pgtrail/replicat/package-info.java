/**
 * Applies a trail to a target. The rules here hold for every kind of target, and use no SQL or
 * Kafka call.
 *
 * <pre>
 * TrailReader -&gt; ChunkReader -&gt; Delivery     batches, commits, and finds a failing transaction
 *                                  |
 *                               Applier      one session, record by record
 *                   +--------------+-----------------+
 *                 Router     TruncatePolicy     TableRefills (the rows that follow DDL)
 *                 |   |
 *      ServedTables   ErrorPolicy
 *                 |
 *       TableSink.write, Sink.commit         package target
 * </pre>
 *
 * <h2>Exactly once</h2>
 *
 * <p>A batch is a number of whole source transactions, read in chunks of bounded size. The target
 * commits it in one atomic step with the checkpoint and with the records of its tables. The home
 * has no say in where delivery stands: each session asks the target ({@code Resumption}), so a
 * crash, a lost connection and a commit whose answer was lost all resume the same way. The home has
 * only a {@code RetentionMark}, which is never ahead of what the target has made durable, and keeps
 * a purge from taking what may be needed again.
 *
 * <h2>Failures</h2>
 *
 * <p>A sink reports a change that it refuses to {@code ErrorPolicy}, which discards it, writes it
 * to an exceptions table or ignores it, as REPERROR says. Otherwise a {@code ChangeFailure} reaches
 * {@code Delivery}, which rolls the batch back, delivers the transactions before the failing one,
 * and meets that one again at the head of a batch. Only then does it retry, discard the transaction
 * or abend, so the checkpoint stands just before the failing transaction. An {@code Outage} closes
 * the session, and {@code Retries} opens another.
 *
 * <h2>Who applies</h2>
 *
 * <p>The same loop runs in three roles, which differ in their {@code ServedTables}. The Replicat
 * applies to the tables that are LIVE or UNPROVEN ({@code StreamingTables}). A load's cursor, which
 * is a second reader of the trail, applies to those that are CATCHING_UP, beside the Replicat
 * ({@code CatchingUpTables}). A task that needs DDL applied while the Replicat is stopped applies
 * in its place ({@code TaskTables}), and {@code TargetLock} keeps those two from running at once.
 *
 * <h2>Threads</h2>
 *
 * <p>One thread runs each session. While there is a backlog, it lets the sink work on one chunk
 * ({@code Sink.startFlush}) as it reads the next. A failure of such work names no change, so the
 * batch is rolled back and applied again, each chunk finished before the next.
 */
@NullMarked
package io.pgtrail.replicat;

import org.jspecify.annotations.NullMarked;
