package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a pipeline copies. The first line of its parameter files records that, in the words of the
 * command's options.
 *
 * @param tables none for all
 * @param schemas the target's name for some of the source's schemas
 */
public record PipelineChoice(
    List<TablePattern> tables,
    Map<String, String> schemas,
    boolean wholeDatabase,
    boolean createsRoles) {
  public static final PipelineChoice UNSTATED =
      new PipelineChoice(List.of(), Map.of(), false, false);

  private static final String HEADING = "Written by pgtrail replicate";
  private static final Pattern OPTION =
      Pattern.compile(" --([a-z-]+)(?: (?!--)((?:\"[^\"]*+\"|[^ \"])++))?");

  /** Parses the values of --tables and --map. */
  public static PipelineChoice parse(
      List<String> tables, List<String> maps, boolean wholeDatabase, boolean createsRoles) {
    List<TablePattern> patterns = new ArrayList<>();
    for (Words words = Words.ofCommand(String.join(",", tables)); !words.atEnd(); ) {
      patterns.add(words.tablePattern());
    }
    Map<String, String> renamed = new LinkedHashMap<>();
    for (Words words = Words.ofCommand(String.join(",", maps)); !words.atEnd(); ) {
      String from = words.name().exact();
      words.expect('=');
      String to = words.name().exact();
      if (from == null || to == null) {
        throw words.error("--map has a wildcard.", "Write --map public=shop.");
      }
      renamed.put(from, to);
    }
    return new PipelineChoice(patterns, renamed, wholeDatabase, createsRoles);
  }

  /** Reads the first line of a parameter file. It returns null if that is no {@link #heading}. */
  static @Nullable PipelineChoice ofHeading(String line) {
    if (!line.startsWith("-- " + HEADING)) {
      return null;
    }
    Map<String, List<String>> options =
        OPTION
            .matcher(line)
            .results()
            .collect(
                groupingBy(
                    option -> option.group(1),
                    mapping(option -> requireNonNullElse(option.group(2), ""), toList())));
    return parse(
        options.getOrDefault("tables", List.of()),
        options.getOrDefault("map", List.of()),
        options.containsKey("whole-schema"),
        options.containsKey("roles"));
  }

  String heading() {
    StringBuilder line = new StringBuilder(HEADING);
    if (!tables.isEmpty()) {
      line.append(" --tables ").append(String.join(",", patterns()));
    }
    schemas.forEach(
        (from, to) ->
            line.append(" --map " + Identifiers.display(from) + "=" + Identifiers.display(to)));
    line.append(wholeDatabase ? " --whole-schema" : "").append(createsRoles ? " --roles" : "");
    return line.toString().replaceAll("\\p{Cntrl}", " ");
  }

  /** Returns the patterns as TABLE has them. */
  List<String> patterns() {
    return tables.isEmpty()
        ? List.of("*.*")
        : tables.stream().map(String::valueOf).distinct().toList();
  }

  boolean takes(List<TableName> lineage) {
    return tables.isEmpty() || tables.stream().anyMatch(pattern -> pattern.matchesAny(lineage));
  }

  TableName onTarget(TableName table) {
    return new TableName(schemas.getOrDefault(table.schema(), table.schema()), table.name());
  }

  /** Takes from the earlier choice what this one leaves unsaid. */
  PipelineChoice after(PipelineChoice earlier) {
    return new PipelineChoice(
        tables.isEmpty() ? earlier.tables : tables,
        schemas.isEmpty() ? earlier.schemas : schemas,
        wholeDatabase || earlier.wholeDatabase,
        createsRoles || earlier.createsRoles);
  }

  /** Returns this choice with more tables. */
  public PipelineChoice plus(List<TablePattern> more) {
    return tables.isEmpty()
        ? this
        : new PipelineChoice(
            Stream.concat(tables.stream(), more.stream()).toList(),
            schemas,
            wholeDatabase,
            createsRoles);
  }
}
