package io.pgtrail.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Installation;
import io.pgtrail.support.Ran;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LaunchScriptIT {
  private static final String REPLICAT_YOUNG = "-XX:MaxNewSize=" + (96 << 20);
  private static final String OTHER_YOUNG = "-XX:MaxNewSize=" + (12 << 20);

  private final Installation home = new Installation();

  @AfterEach
  void close() {
    home.close();
  }

  /** The flags that the JVM runs with, and what pgtrail prints for --version. */
  private String start(String variable, String options, String arguments) {
    ProcessBuilder command = home.command((arguments + " --version").strip().split(" ", -1));
    command.environment().put("PGTRAIL_JAVA_OPTS", "-XX:+PrintCommandLineFlags");
    command.environment().merge(variable, options, (first, more) -> first + " " + more);
    String output = Ran.of(command, "").orFail();
    assertThat(output).containsPattern("(?m)^pgtrail \\d");
    return output;
  }

  @ParameterizedTest
  @CsvSource({
    "REPLICAT r1, true",
    "--json --home replicat replicat r1, true",
    "info replicat r1, false",
    "--home replicat extract replicat, false"
  })
  void onlyAReplicatGetsAReplicatsHeap(String arguments, boolean isReplicat) {
    assertThat(start("JAVA_OPTS", "", arguments))
        .contains(
            "+UseSerialGC",
            "MaxHeapSize=" + (1 << 30),
            "FreqInlineSize=60",
            isReplicat ? REPLICAT_YOUNG : OTHER_YOUNG);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"PGTRAIL_JAVA_OPTS", "JAVA_OPTS", "JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS"})
  void aCollectorAndAHeapOfTheUsersApply(String variable) {
    assertThat(start(variable, "-XX:+UseG1GC -Xmx200m", "replicat r1"))
        .contains("+UseG1GC", "MaxHeapSize=" + (200 << 20))
        .doesNotContain("MaxNewSize");
  }

  @Test
  void eitherAloneKeepsTheDefaultOfTheOther() {
    assertThat(start("JAVA_OPTS", "-XX:+UseG1GC", "replicat r1"))
        .contains("+UseG1GC", "MaxHeapSize=" + (1 << 30))
        .doesNotContain("MaxNewSize");
    assertThat(start("JAVA_OPTS", "-Xms1100m", "replicat r1"))
        .contains("+UseSerialGC", "InitialHeapSize=" + (1100 << 20));
  }

  @Test
  void extraJarsAreOnTheClassPath() throws IOException {
    Path extra = Files.createDirectory(home.path("more jars")).resolve("extra.jar");
    new JarOutputStream(Files.newOutputStream(extra), new Manifest()).close();
    home.setEnvironment("PGTRAIL_EXT_DIR", extra.getParent().toString());
    assertThat(start("JAVA_OPTS", "-XshowSettings:properties", "")).contains(extra.toString());
  }
}
