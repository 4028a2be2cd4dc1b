package io.pgtrail.mapping;

import io.pgtrail.config.RowRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Stores digests of the environment variables that a group last started with. LOAD and VERIFY map
 * rows in a process of their own, which must not use another key for @HASH than the stream.
 */
public final class StreamVariables {
  private static final int VERSION = 1;

  /** The stored form of the digests. */
  public record Stored(int version, Map<String, Integer> digests) {}

  private StreamVariables() {}

  public static void record(Home home, GroupName group, Stream<RowRules> statements)
      throws IOException {
    Map<String, Integer> digests = RuleDigests.ofVariables(statements);
    if (!digests.equals(read(home, group))) {
      DurableFiles.publish(
          file(home, group), Json.encode(new Stored(VERSION, digests)), DurableFiles.OWNER_ONLY);
    }
  }

  /** Fails if this process would compute other values than the group does. */
  public static void requireSame(Home home, Group group, Stream<RowRules> statements)
      throws IOException {
    Map<String, Integer> recorded = read(home, group.name());
    for (Map.Entry<String, Integer> own : RuleDigests.ofVariables(statements).entrySet()) {
      String name = own.getKey();
      if (!recorded.getOrDefault(name, own.getValue()).equals(own.getValue())) {
        throw new Fault(
            Code.NO_FEED,
            "The variable %s is not what it was when %s last started, so this command would compute other values than the stream, as with another key for @HASH. Nothing was changed."
                .formatted(name, group.title()),
            "Give %s the group's value, and try again. If the new value is meant, restart the group with it first."
                .formatted(name));
      }
    }
  }

  private static Map<String, Integer> read(Home home, GroupName group) throws IOException {
    Stored stored = Json.read(file(home, group), Stored.class, VERSION);
    return stored == null ? Map.of() : stored.digests();
  }

  private static Path file(Home home, GroupName group) {
    return home.checkpointFile(group, Groups.VARIABLES);
  }
}
