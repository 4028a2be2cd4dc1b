package io.pgtrail.target.file;

import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.SourceId;
import io.pgtrail.target.Target;
import io.pgtrail.target.event.EventTarget;
import io.pgtrail.target.event.MessageWriter;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Parameters;

/** Parses TARGETFILE, which chooses rolling files of JSON Lines as the target. */
public final class RollingFilesType implements TargetType {
  /** A file is finished by the first commit at which it has reached this size or this age. */
  record Options(String prefix, long bytes, Duration age) implements Target.Factory {
    @Override
    public String describe() {
      return "the files " + prefix + "*.jsonl";
    }

    @Override
    public Target create(Target.Owner owner) {
      return new EventTarget(owner) {
        @Override
        protected MessageWriter openWriter(SourceId source) throws IOException {
          return new RollingFileWriter(
              Options.this, owner.home().resolve(prefix), writerName(source));
        }
      };
    }
  }

  @Override
  public String syntax() {
    return "TARGETFILE prefix [, MEGABYTES n] [, SECONDS n]";
  }

  @Override
  public String description() {
    return "Writes the changes to [files of JSON Lines](events.md#files), each finished at 100 MB or after an hour.";
  }

  @Override
  public Parameters parse(Words words) {
    String prefix = words.pathText("the start of the files' names");
    int megabytes = 100;
    int seconds = 3600;
    while (!words.atEnd()) {
      if (words.accept("MEGABYTES")) {
        megabytes = words.integer("MEGABYTES", 1, 1 << 20);
      } else {
        words.expect("SECONDS");
        seconds = words.integer("SECONDS", 1, Integer.MAX_VALUE);
      }
    }
    return new Options(prefix, (long) megabytes << 20, Duration.ofSeconds(seconds));
  }
}
