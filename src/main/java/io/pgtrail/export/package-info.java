/** The sinks that are no database: Kafka, files and standard output. */
@NullMarked
package io.pgtrail.export;

import org.jspecify.annotations.NullMarked;
