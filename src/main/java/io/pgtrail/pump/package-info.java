/**
 * Carries a trail to another home, or into other trails of this one: both ends, and their pairing.
 */
@NullMarked
package io.pgtrail.pump;

import org.jspecify.annotations.NullMarked;
