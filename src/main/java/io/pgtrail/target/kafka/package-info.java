/** Sends messages to Kafka in transactions. */
@NullMarked
package io.pgtrail.target.kafka;

import org.jspecify.annotations.NullMarked;
