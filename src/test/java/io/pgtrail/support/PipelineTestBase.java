package io.pgtrail.support;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a pipeline of its own on the shared servers. */
public abstract class PipelineTestBase {
  protected Pipeline pipeline;
  protected Database source;
  protected Database target;
  protected Installation home;

  @BeforeEach
  void openPipeline() {
    pipeline = newPipeline();
    source = pipeline.source;
    target = pipeline.target;
    home = pipeline.home;
  }

  protected Pipeline newPipeline() {
    return new Pipeline();
  }

  @AfterEach
  void closePipeline() {
    pipeline.close();
  }
}
