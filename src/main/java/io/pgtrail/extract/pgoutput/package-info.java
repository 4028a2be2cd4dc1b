/**
 * The replication connection to a source, the feeds that read a slot, and the decoder of pgoutput's
 * protocols 1 and 2.
 */
@NullMarked
package io.pgtrail.extract.pgoutput;

import org.jspecify.annotations.NullMarked;
