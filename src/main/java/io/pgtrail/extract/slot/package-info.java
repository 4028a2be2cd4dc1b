/** Puts an Extract's slot on its source, hands it to another host, replaces it and releases it. */
@NullMarked
package io.pgtrail.extract.slot;

import org.jspecify.annotations.NullMarked;
