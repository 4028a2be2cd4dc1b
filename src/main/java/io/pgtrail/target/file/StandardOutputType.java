package io.pgtrail.target.file;

import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.SourceId;
import io.pgtrail.target.Target;
import io.pgtrail.target.event.EventTarget;
import io.pgtrail.target.event.MessageWriter;
import java.io.IOException;
import picocli.CommandLine.Parameters;

/** Declares TARGETSTDOUT, which chooses standard output as the target and has no options. */
public final class StandardOutputType implements TargetType, Target.Factory {
  @Override
  public String syntax() {
    return "TARGETSTDOUT";
  }

  @Override
  public String description() {
    return "Prints the changes, from `pgtrail replicat NAME`.";
  }

  @Override
  public Parameters parse(Words words) {
    return this;
  }

  @Override
  public String describe() {
    return "standard output";
  }

  @Override
  public Target create(Target.Owner owner) {
    return new EventTarget(owner) {
      @Override
      protected MessageWriter openWriter(SourceId source) throws IOException {
        return new StandardOutputWriter(owner.home(), owner.group().name());
      }
    };
  }

  @Override
  public boolean needsForeground() {
    return true;
  }
}
