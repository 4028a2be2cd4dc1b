package io.pgtrail.target.memory;

import io.pgtrail.target.TargetContract;
import java.util.List;
import java.util.UUID;

class MemoryTargetTest extends TargetContract {
  private final String name = "m" + UUID.randomUUID();

  @Override
  protected String createTarget() {
    return "TARGETMEMORY " + name;
  }

  @Override
  protected List<String> keys() {
    return MemoryTarget.named(name).last().keys();
  }
}
