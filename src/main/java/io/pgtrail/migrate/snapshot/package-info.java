/**
 * What LOAD, VERIFY and CUTOVER share: reading the source's tables under a snapshot, through the
 * mapping.
 */
@NullMarked
package io.pgtrail.migrate.snapshot;

import org.jspecify.annotations.NullMarked;
