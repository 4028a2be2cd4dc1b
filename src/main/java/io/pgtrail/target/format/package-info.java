/** Changes in the formats of other programs: Debezium's, wal2json's and test_decoding's. */
@NullMarked
package io.pgtrail.target.format;

import org.jspecify.annotations.NullMarked;
