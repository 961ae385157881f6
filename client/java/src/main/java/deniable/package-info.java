/** Telemetry with local differential privacy. Only this package is for apps: see {@link Client}. */
@NullMarked
package deniable;

import org.jspecify.annotations.NullMarked;
