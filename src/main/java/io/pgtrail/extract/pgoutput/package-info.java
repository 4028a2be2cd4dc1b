/** The replication connection to a source, and the decoder of pgoutput's protocol 1. */
@NullMarked
package io.pgtrail.extract.pgoutput;

import org.jspecify.annotations.NullMarked;
