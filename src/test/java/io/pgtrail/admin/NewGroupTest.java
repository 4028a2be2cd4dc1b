package io.pgtrail.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NewGroupTest {
  @Test
  void namesakesThatAreAddedAtOnceShareNoOriginOrBookmark() {
    NewGroup r1 = new NewGroup(new GroupName("r1"), null, null, null, false);

    assertThat(
            Stream.generate(() -> r1.as(GroupKind.REPLICAT, "dirdat/aa", null).uniqueName())
                .limit(1000))
        .doesNotHaveDuplicates();
  }
}
