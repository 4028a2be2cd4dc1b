package io.pgtrail.support;

import java.lang.reflect.AnnotatedElement;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;

/** Gives each test a pipeline of its own on the shared servers. */
public abstract class PipelineTestBase {
  protected Pipeline pipeline;
  protected Database source;
  protected Database target;
  protected Installation home;

  @BeforeEach
  void openPipeline(TestInfo test) {
    pipeline = newPipeline();
    source = pipeline.source;
    target = pipeline.target;
    home = pipeline.home;
    Stream.<AnnotatedElement>of(test.getTestMethod().orElseThrow(), getClass())
        .map(element -> element.getAnnotation(GroupsRunAs.class))
        .filter(Objects::nonNull)
        .findFirst()
        .ifPresent(choice -> home.runGroupsAs(choice.value()));
  }

  protected Pipeline newPipeline() {
    return new Pipeline();
  }

  @AfterEach
  void closePipeline() {
    pipeline.close();
  }
}
