package io.pgtrail.support;

import java.util.List;
import java.util.stream.Stream;
import org.testcontainers.containers.Container;
import org.testcontainers.containers.ExecConfig;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.Transferable;

/** Runs a server in an idle container of the official image, so that a restart keeps its port. */
final class ContainerMachine implements Machine {
  private static final int PORT = 5432;
  private static final String USER = "postgres";

  private final GenericContainer<?> container;

  ContainerMachine(String image) {
    container = new GenericContainer<>(image);
    container
        .withExposedPorts(PORT)
        .withCommand("sleep", "infinity")
        .withSharedMemorySize(256L << 20)
        .withCreateContainerCmdModifier(create -> create.getHostConfig().withInit(true))
        .waitingFor(Wait.forSuccessfulCommand("true"))
        .start();
    run("mkdir", directory());
  }

  @Override
  public String directory() {
    return "/tmp/server";
  }

  @Override
  public int listenPort() {
    return PORT;
  }

  @Override
  public String listenAddress() {
    return "*";
  }

  @Override
  public int port() {
    return container.getMappedPort(PORT);
  }

  @Override
  public String program(String name) {
    return name;
  }

  @Override
  public void run(String... command) {
    runAs(USER, command);
  }

  @Override
  public void write(String path, String content) {
    container.copyFileToContainer(Transferable.of(content, 0600), path);
    runAs("root", "chown", USER, path);
  }

  @Override
  public List<String> asServerUser(String... command) {
    return Stream.concat(
            Stream.of("docker", "exec", "-u", USER, container.getContainerId()), Stream.of(command))
        .toList();
  }

  private void runAs(String user, String... command) {
    Container.ExecResult result =
        Scratch.unchecked(
            () ->
                container.execInContainer(
                    ExecConfig.builder().user(user).command(command).build()));
    new Ran(result.getExitCode(), result.getStdout() + result.getStderr()).orFail();
  }

  @Override
  public void close() {
    container.stop();
  }
}
