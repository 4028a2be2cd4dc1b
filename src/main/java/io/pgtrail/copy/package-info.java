/**
 * What LOAD, VERIFY and CUTOVER share: reading the source's tables under a snapshot, through the
 * mapping.
 */
@NullMarked
package io.pgtrail.copy;

import org.jspecify.annotations.NullMarked;
