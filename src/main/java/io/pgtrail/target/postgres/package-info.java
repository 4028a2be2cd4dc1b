/**
 * Applies routed changes to a PostgreSQL database. A batch is one transaction there.
 *
 * <pre>
 * PostgresSink.begin     lock the checkpoint row, and read the table records if they have changed
 * DatabaseTable.write -&gt; RowWriter
 *                          |-- batch.PendingChanges -&gt; batch.FastPath    net effect, few statements
 *                          |        |                       | rolled back to a savepoint
 *                          |   parallel.ParallelApply       v
 *                          +-------------------------&gt; row.OrderedPath   one statement for each change
 * PostgresSink.commit    move the checkpoint row, COMMIT
 * </pre>
 *
 * <h2>The checkpoint row</h2>
 *
 * <p>Each batch first locks its group's row of the checkpoint table and finds it as this process
 * left it, and moves it in the transaction that holds the data. Two processes can therefore never
 * both apply a change. A task that takes a table from the Replicat or gives it back takes the same
 * lock ({@code checkpoint.Control}), so that takes effect between two batches, whether the Replicat
 * runs or not. A batch that has only rows commits asynchronously, since a crash of the server
 * undoes the rows and the checkpoint together.
 *
 * <h2>Two paths</h2>
 *
 * <p>The ordered path applies one change by one statement and checks that an update or a delete has
 * found exactly one row. It defines what is right, and it alone reports errors. It is entered
 * through {@code row.CollisionHandler}, which applies the rules for collisions, conflicts and
 * errors. The fast path folds a table's changes to their net effect for each key, applies that by a
 * DELETE, an UPDATE and an INSERT or COPY, and checks every row count. If it fails, it logs the
 * reason at debug level and is rolled back to a savepoint, and ever smaller parts of the failing
 * table are tried, down to the ordered path. That table is then applied apart from the others for a
 * while. A flush that is started early has no savepoint, so its failure rolls the whole batch back
 * ({@code EarlyFlushFailure}). The statements of all tables stay prepared, and go in one pipeline.
 * A table with conflict rules, or whose triggers or rules would fire, always takes the ordered
 * path, since folding would hide changes from them.
 *
 * <h2>Workers</h2>
 *
 * <p>With APPLY_PARALLELISM, the fast path runs in several sessions, which cannot commit as one.
 * Each worker commits with a row that names the records it has applied, and the checkpoint commits
 * last. After a crash in between, {@code Sink.hasApplied} passes those records over.
 *
 * <h2>Plans and DDL</h2>
 *
 * <p>{@code Planner} makes a {@code TablePlan} from the target's catalog, which says which columns
 * are written and how a row is found. The package {@code ddl} turns a source's description of a
 * command into statements for this target. They run in the batch's transaction, after all changes
 * before them have been flushed, and the plans are then made anew.
 */
@NullMarked
package io.pgtrail.target.postgres;

import org.jspecify.annotations.NullMarked;
