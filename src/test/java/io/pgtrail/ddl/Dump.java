package io.pgtrail.ddl;

import io.pgtrail.support.Database;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Server;
import java.util.*;
import java.util.stream.Stream;

/** Compares two databases by what pg_dump says of them. */
final class Dump {
  private Dump() {}

  /** Runs a client program of the server's, such as pg_dump, on a database. */
  static String run(String program, Database database, String... arguments) {
    ProcessBuilder command =
        new ProcessBuilder(
            Server.programs().resolve(program).toString(),
            "--dbname=postgresql://" + database.address("postgres"));
    command.command().addAll(List.of(arguments));
    return Ran.of(command, "").orFail();
  }

  /** Returns the entries that only one side has, each after the name of that side. */
  static List<String> differences(Database source, Database target) {
    // The target's triggers are ordinary ones, or they would act on the rows a second time.
    List<String> wanted =
        entries(source).stream()
            .map(
                entry ->
                    entry.replaceAll("\nALTER TABLE .* ENABLE (ALWAYS|REPLICA) TRIGGER .*", ""))
            .toList();
    List<String> found = entries(target);
    return Stream.concat(
            wanted.stream().filter(entry -> !found.contains(entry)).map("Source: "::concat),
            found.stream().filter(entry -> !wanted.contains(entry)).map("Target: "::concat))
        .toList();
  }

  private static List<String> entries(Database database) {
    String dump =
        run("pg_dump", database, "--schema-only", "--no-publications", "--exclude-schema=pgtrail");
    return Stream.of(dump.split("\n-- Name: ", -1))
        .skip(1)
        .filter(entry -> !entry.matches("(?s)pgtrail_\\w+; Type: EVENT TRIGGER.*"))
        .map(
            entry ->
                entry
                    .replaceAll("(?m)^(--|SET default_|\\\\unrestrict).*", "")
                    .replaceAll("\n+", "\n")
                    .strip())
        .toList();
  }
}
