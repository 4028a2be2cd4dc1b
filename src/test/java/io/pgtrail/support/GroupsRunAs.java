package io.pgtrail.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Picks the {@link Runner} of a {@link PipelineTestBase}'s tests. A method's choice overrides its
 * class's; with neither, groups are processes.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
public @interface GroupsRunAs {
  Runner value();
}
