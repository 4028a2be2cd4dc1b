package io.pgtrail.admin.setup;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.home.StartPoint;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What ADD takes for a group of any kind; null where it is not given. */
public record NewGroup(
    GroupName name,
    @Nullable String description,
    @Nullable String parameterFile,
    @Nullable StartPoint start) {
  public NewGroup(GroupName name) {
    this(name, null, null, null);
  }

  public Group as(Role role) {
    return new Group(
        name,
        UUID.randomUUID(),
        Instant.now(),
        description,
        parameterFile,
        role,
        List.of(),
        start,
        null);
  }

  public NewGroup adopting() {
    return new NewGroup(name, description, parameterFile, StartPoint.adopting());
  }
}
