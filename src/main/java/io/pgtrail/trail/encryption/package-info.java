/** Encrypts trails and spools: a key for each file, wrapped by a master key from the wallet. */
@NullMarked
package io.pgtrail.trail.encryption;

import org.jspecify.annotations.NullMarked;
