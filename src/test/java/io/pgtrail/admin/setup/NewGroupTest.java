package io.pgtrail.admin.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.GroupKind;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NewGroupTest {
  @Test
  void namesakesThatAreAddedAtOnceShareNoOriginOrRetentionMark() {
    NewGroup r1 = new NewGroup(new GroupName("r1"), null, null, null, false);

    assertThat(
            Stream.generate(() -> r1.as(GroupKind.REPLICAT, "dirdat/aa", null).uniqueName())
                .limit(1000))
        .doesNotHaveDuplicates();
  }
}
