/** The stage that reads a source's changes into trails, and what it keeps on that source. */
@NullMarked
package io.pgtrail.extract;

import org.jspecify.annotations.NullMarked;
