package io.pgtrail.target;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.schema.DdlCommand;
import java.util.List;
import java.util.Set;

/**
 * What a target wants of the rows that follow a DDL command. Tables go by their OIDs on the source,
 * and the rows of one that is not named here are not needed.
 *
 * @param passedOver the tables whose DDL was not applied, so that they will lack those rows
 * @param forwarded the tables whose rows are written as any other insert is
 */
public record DdlOutcome(List<Refill> refills, Set<Integer> passedOver, Set<Integer> forwarded) {
  /** How a table gets the source's rows. */
  public enum Mode {
    /** The rows are inserted, after the table has been emptied or created. */
    INSERT,
    /** The rows overwrite those of their keys, since the table keeps rows that the source lacks. */
    OVERWRITE,
    /** A load by difference brings the rows, since the table has rows or columns of its own. */
    RELOAD
  }

  /** A table that gets the source's rows anew; {@code isWhole} if it then has no others. */
  public record Refill(int oid, TableMap.Route route, Mode mode, boolean isWhole) {}

  public static DdlOutcome notApplied(DdlCommand command) {
    return new DdlOutcome(List.of(), refilledBy(command), Set.of());
  }

  public static Set<Integer> refilledBy(DdlCommand command) {
    return command.refills().stream().map(refill -> (int) refill.oid()).collect(toSet());
  }
}
