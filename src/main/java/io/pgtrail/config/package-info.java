/** The typed contents of the parameter files. */
@NullMarked
package io.pgtrail.config;

import org.jspecify.annotations.NullMarked;
