package io.pgtrail.support;

import java.util.List;

/**
 * What PostgreSQL versions print differently for the same objects. Nothing is taken out of a
 * comparison unless the version that brought the difference lies between the two servers.
 */
public record VersionDifferences(int source, int target) {
  public static VersionDifferences of(Pipeline link) {
    return new VersionDifferences(link.source.server().version(), link.target.server().version());
  }

  /** Takes the lines of a {@link Structure}, or lines with ACLs. */
  public List<String> removeFrom(List<String> lines) {
    return lines.stream()
        .filter(line -> !isNotNullConstraint(line))
        .map(this::withoutQualifiers)
        .map(this::withoutMaintain)
        .toList();
  }

  /** From 16 on, a view of one table is printed without that table's name before each column. */
  private String withoutQualifiers(String line) {
    return crosses(16) && line.matches("\\S+ [vm] .* SELECT .*")
        ? line.replaceAll("\\b[a-z_]\\w*\\.", "")
        : line;
  }

  /** MAINTAIN exists from 17 on. From an older source, it comes only with all other privileges. */
  private String withoutMaintain(String line) {
    String others = source < target ? "arwdDxt" : "[a-zA-Z*]*";
    return crosses(17) ? line.replaceAll("=(" + others + ")m/", "=$1/") : line;
  }

  /**
   * From 18 on, NOT NULL has a constraint. Each column's own line says NOT NULL on all versions.
   */
  private boolean isNotNullConstraint(String line) {
    return crosses(18) && line.matches("\\S+ \\S+_not_null NOT NULL .*");
  }

  private boolean crosses(int version) {
    return (source < version) != (target < version);
  }
}
