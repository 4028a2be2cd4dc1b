/**
 * What a Replicat asks of every kind of target. A {@code Target} opens a {@code Sink} for each
 * session, and a sink binds a {@code TableSink} for each table. The changes that they get are
 * routed and mapped already. docs/architecture.md says how to add a kind.
 */
@NullMarked
package io.pgtrail.target;

import org.jspecify.annotations.NullMarked;
