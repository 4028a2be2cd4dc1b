package io.pgtrail.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.inspect.TrailBrowser;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.TrailHeader;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Formats the output of logdump. */
final class LogdumpText {
  private LogdumpText() {}

  /** {@code maxCharacters} bounds each value. */
  static String entry(TrailBrowser.Entry entry, boolean withValues, int maxCharacters) {
    String line =
        InfoText.format(
                "%-26s %-10s Len %6d Seq %d RBA %d  LSN %s  %s",
                entry.time() == null ? "-" : InfoText.preciseTime(entry.time()),
                entry.type(),
                entry.length(),
                entry.sequence(),
                entry.rba(),
                requireNonNullElse(entry.lsn(), "-"),
                entry.own() != null
                    ? "(" + entry.own() + ")"
                    : entry.tables().stream().map(TableName::toString).collect(joining(", ")))
            .stripTrailing();
    return withValues
        ? line
            + values("before", entry.before(), maxCharacters)
            + values("after", entry.after(), maxCharacters)
        : line;
  }

  private static String values(
      String image, @Nullable Map<String, @Nullable String> values, int maxCharacters) {
    StringBuilder text = new StringBuilder();
    if (values != null) {
      values.forEach(
          (column, value) -> {
            String shown = value == null ? "NULL" : quoted(value, maxCharacters);
            text.append(
                InfoText.format("\n    %-6s %s = %s", image, Identifiers.display(column), shown));
          });
    }
    return text.toString();
  }

  private static String quoted(String value, int maxCharacters) {
    String start = StringUtils.left(value, maxCharacters).replace("\n", "\\n");
    return "'" + start + (value.length() > maxCharacters ? "'..." : "'");
  }

  static String verified(TrailBrowser.Verified file) {
    long unread = file.unfinishedBytes();
    String text = file.file() + ": " + file.records() + " records, all checksums match";
    return text
        + (unread == 0 ? "." : "; " + unread + " bytes past the durable end were not read.");
  }

  static String count(TrailBrowser.Count count) {
    StringBuilder text =
        new StringBuilder(InfoText.format("%d records, %d bytes", count.records(), count.bytes()))
            .append(byType(count.types()));
    count.tables().forEach((table, types) -> text.append("\n").append(table).append(byType(types)));
    return text.toString();
  }

  private static String byType(Map<String, Long> types) {
    return types.entrySet().stream()
        .map(type -> InfoText.format("\n    %-12s %12d", type.getKey(), type.getValue()))
        .collect(joining());
  }

  static String header(TrailHeader header) {
    return String.join(
        "\n",
        InfoText.labelled("Sequence", header.sequence()),
        InfoText.labelled("Incarnation", header.incarnation()),
        InfoText.labelled("Source", header.epoch().source()),
        InfoText.labelled(
            "Encryption",
            header.key() == null
                ? "none"
                : "AES256, under the master key " + header.key().masterKey()));
  }
}
