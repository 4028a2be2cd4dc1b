package io.pgtrail.admin.setup;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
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
    @Nullable StartPoint start,
    boolean task) {
  Group as(GroupKind kind, @Nullable String input, @Nullable TableName checkpointTable) {
    return new Group(
        Group.VERSION,
        name,
        kind,
        UUID.randomUUID(),
        Instant.now(),
        description,
        parameterFile,
        input,
        List.of(),
        checkpointTable,
        start,
        null,
        task);
  }
}
