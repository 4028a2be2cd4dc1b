/** The stage that applies a trail to a target. */
@NullMarked
package io.pgtrail.replicat;

import org.jspecify.annotations.NullMarked;
