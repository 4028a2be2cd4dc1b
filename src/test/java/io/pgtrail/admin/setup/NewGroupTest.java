package io.pgtrail.admin.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Role;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NewGroupTest {
  @Test
  void namesakesThatAreAddedAtOnceShareNoOriginOrRetentionMark() {
    NewGroup r1 = new NewGroup(new GroupName("r1"));
    Role role = new Role.Replicat("dirdat/aa", new TableName("pgtrail", "checkpoint"));

    assertThat(Stream.generate(() -> r1.as(role).uniqueName()).limit(1000)).doesNotHaveDuplicates();
  }
}
