/** The faces that speak HTTP: the API, the console, metrics and health. */
@NullMarked
package io.pgtrail.web;

import org.jspecify.annotations.NullMarked;
