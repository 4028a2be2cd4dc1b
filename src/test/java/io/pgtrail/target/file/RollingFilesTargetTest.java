package io.pgtrail.target.file;

import io.pgtrail.runtime.home.Home;
import io.pgtrail.target.TargetContract;
import io.pgtrail.target.event.Events;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

class RollingFilesTargetTest extends TargetContract {
  @Override
  protected String createTarget() {
    return "TARGETFILE out/changes";
  }

  @Override
  protected List<String> keys() throws IOException {
    List<String> keys = new ArrayList<>();
    for (Path file : Home.list(replicat.home.resolve("out"))) {
      if (file.getFileName().toString().contains(".jsonl")) {
        for (String line : Files.readAllLines(file)) {
          keys.add(Events.parse(line).path("after").path("id").asText());
        }
      }
    }
    return keys;
  }
}
