/** Installs the capture of DDL on a source, and reads what it logs. */
@NullMarked
package io.pgtrail.extract.ddl;

import org.jspecify.annotations.NullMarked;
