/**
 * Tasks, which have an end and a record of their steps: LOAD, VERIFY and CUTOVER. A task runs in
 * the process of the command that started it, beside the Replicat, or in the Replicat's "reloads"
 * thread. {@code Task} holds a lock in the home, so that a Replicat has one task at a time, and
 * {@code TaskLog} keeps the outcome for INFO.
 *
 * <h2>A load takes its place in the stream</h2>
 *
 * <pre>
 * source WAL  ------ DDL ------ S (snapshot) -------------------------------&gt;
 *
 * Replicat    ==========|=======|=====================|=========|===========&gt;
 *                   passes the table's changes over, and holds at its DDL
 *
 * load               claim   copy the rows as of S    cursor from S
 * table state  ...  LOADING ........................ CATCHING_UP ... LIVE
 * </pre>
 *
 * <ol>
 *   <li>The load commits the tables as LOADING, under the checkpoint's lock ({@code load.Claim}).
 *       The Replicat skips their changes from then on. The load has pinned the trail, so no purge
 *       takes them.
 *   <li>The snapshot is taken at a known LSN, S. The Replicat applies all DDL before S and holds at
 *       later DDL on these tables, so each has the structure of the snapshot's rows. The load
 *       applies that DDL itself if the Replicat is stopped, and a first load may skip it ({@code
 *       Baseline}).
 *   <li>{@code load.SnapshotCopy} copies the rows, and marks each table as CATCHING_UP from S.
 *   <li>A second cursor applies what has committed since S, and never passes the Replicat. Where
 *       the two meet, the tables go LIVE in one commit under the checkpoint's lock.
 * </ol>
 *
 * <p>After a crash, {@code load.Handover.settle} goes on from those states and the pin: a table
 * that has all its rows catches up, and any other needs a load again, which may keep the rows that
 * were copied ({@code load.BegunCopies}). Kafka and files cannot be written by two cursors, so
 * there the Replicat waits while {@code load.EventLoad} sends the rows.
 *
 * <h2>VERIFY and CUTOVER</h2>
 *
 * <p>{@code verify} holds the Replicat at the LSN of a source snapshot while it takes one of the
 * target, and compares the two through the same mapping that a load uses ({@code snapshot}). REPAIR
 * is a load that writes only the difference. {@code cutover} waits until a marker has passed
 * through the stream, compares the schemas, and copies the sequences. Only REVERSE retires the
 * tables.
 */
@NullMarked
package io.pgtrail.migrate;

import org.jspecify.annotations.NullMarked;
