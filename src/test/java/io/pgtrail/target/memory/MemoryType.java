package io.pgtrail.target.memory;

import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.target.Target;
import picocli.CommandLine.Parameters;

/** TARGETMEMORY, the smallest target there can be. Nothing knows of it but META-INF/services. */
public final class MemoryType implements TargetType {
  record Options(String name) implements Target.Factory {
    @Override
    public String describe() {
      return "the memory " + name;
    }

    @Override
    public Target create(Target.Owner owner) {
      return MemoryTarget.named(name);
    }
  }

  @Override
  public String syntax() {
    return "TARGETMEMORY name";
  }

  /** Without a description it stays out of the manual. */
  @Override
  public String description() {
    return "";
  }

  @Override
  public Parameters parse(Words words) {
    return new Options(words.word("a name"));
  }
}
