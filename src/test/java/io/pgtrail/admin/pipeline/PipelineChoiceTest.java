package io.pgtrail.admin.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PipelineChoiceTest {
  @Test
  void aHeadingReadsBackWhateverTheNamesHold() {
    PipelineChoice choice =
        PipelineChoice.parse(
            List.of("public.*", "\"a --map b\".\"c,\"\"d\""),
            List.of("\"a --map b\"=shop"),
            true,
            false);
    PipelineChoice read = PipelineChoice.ofHeading("-- " + choice.heading());
    assertThat(read.patterns()).hasSize(2).isEqualTo(choice.patterns());
    assertThat(read.schemas()).isEqualTo(Map.of("a --map b", "shop"));
    assertThat(List.of(read.wholeDatabase(), read.createsRoles())).containsExactly(true, false);
  }

  @Test
  void theFirstReleasesHeadingsAreRead() {
    assertThat(PipelineChoice.ofHeading("-- Written by pgtrail replicate").patterns())
        .containsExactly("*.*");
    assertThat(
            PipelineChoice.ofHeading(
                    "-- Written by pgtrail replicate --tables public.a,public.b --map public=shop")
                .patterns())
        .containsExactly("public.a", "public.b");
    assertThat(PipelineChoice.ofHeading("EXTRACT e1")).isNull();
  }
}
