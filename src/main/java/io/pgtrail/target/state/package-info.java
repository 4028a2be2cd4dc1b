/**
 * Where each target table stands with the stream, for every kind of target. Nothing here talks to a
 * server.
 *
 * <pre>
 *               doubted                      rows are missing
 *    UNPROVEN <--------- LIVE -------------------------------------> NEEDS_LOAD
 *       |     --------->  ^  <-------------------------------------    |    ^
 *       |     verified,   |     declared, or refilled by DDL           |    | abandoned
 *       |     declared    | merged                             claimed v    |
 *       |            CATCHING_UP <----------------------------------- LOADING
 *       |                                  copied                        ^
 *       +----------------------------------------------------------------+ claimed
 * </pre>
 *
 * <p>The diagram shows the usual steps. A load can also claim a LIVE table. A table that is
 * CATCHING_UP merges as UNPROVEN if an error rule has skipped a change, and becomes NEEDS_LOAD if
 * the load is abandoned.
 *
 * <p>Any state can become RETIRED, and stays so. A state belongs to the target table, whichever
 * source relations are mapped into it. It carries the LSN before which the table has all commits,
 * so that a change is never applied on top of a snapshot that has it already. {@link
 * io.pgtrail.target.state.Transitions} is the only way from one state to the next.
 */
@NullMarked
package io.pgtrail.target.state;

import org.jspecify.annotations.NullMarked;
