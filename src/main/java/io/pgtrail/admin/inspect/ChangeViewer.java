package io.pgtrail.admin.inspect;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.EventFormat;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.extract.Peek;
import io.pgtrail.extract.Registration;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.target.format.EventEncoder;
import io.pgtrail.target.format.Message;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Prints the changes of a trail or a slot in another program's format, without consuming them. */
public final class ChangeViewer {
  /** Selects changes. A null LSN means no bound, and an empty list means all tables. */
  public record Filter(List<TablePattern> tables, @Nullable Lsn first, @Nullable Lsn last) {
    boolean takes(TableName table) {
      return tables.isEmpty() || tables.stream().anyMatch(pattern -> pattern.matches(table));
    }
  }

  private final Home home;
  private final EventFormat format;
  private final Filter filter;
  private final OutputStream out;
  private final String ownSchema;
  private boolean isChosen;

  public ChangeViewer(Home home, EventFormat format, Filter filter, OutputStream out)
      throws IOException {
    this.home = home;
    this.format = format;
    this.filter = filter;
    this.out = out;
    this.ownSchema = home.globals().schema();
  }

  /** Prints from the first transaction at or after this offset of the first file. */
  public void dump(Path fileOrTrail, long rba) throws IOException {
    try (TrailBrowser browser = TrailBrowser.open(fileOrTrail, home.wallet())) {
      EventEncoder encoder = encoder(browser.header().source().database());
      browser.seek(rba);
      Event.Begin open = browser.transaction();
      boolean goesOn = open == null || show(encoder, open);
      for (Event event = browser.nextEvent();
          goesOn && event != null;
          event = browser.nextEvent()) {
        goesOn = show(encoder, event);
      }
    }
    out.flush();
  }

  /** Follows a trail from its end, or from the filter's first LSN, until the filter's last LSN. */
  public void follow(Path path, Notices notices) throws IOException {
    Trail trail =
        requireNonNullElse(Files.isRegularFile(path) ? Trail.of(path) : null, new Trail(path))
            .with(home.wallet());
    DurableEnd end = DurableEnd.read(trail);
    TrailHeader header = TrailReader.currentHeader(trail);
    if (end == null || header == null) {
      throw new Fault(
          Code.TRAIL_FILE_MISSING,
          path + " is no trail that has been written to.",
          "Name one such as dirdat/aa, and start its writer. Paths start at the home.");
    }
    boolean fromEnd = filter.first() == null && filter.last() == null;
    TrailPosition start =
        fromEnd
            ? end.position()
            : TrailFile.boundaryFrom(trail, new TrailPosition(trail.sequences().get(0), 0));
    notices.tell(Code.PROCESS_EVENT, "Following " + trail.describe(start) + ".");
    EventEncoder encoder = encoder(header.source().database());
    try (TrailReader reader = requireNonNull(TrailReader.open(trail, start));
        Idle idle = Idle.atEndOf(trail)) {
      for (boolean goesOn = true; goesOn; ) {
        TrailRecord record = reader.next();
        if (record == null) {
          out.flush();
          idle.pause();
        } else {
          goesOn = show(encoder, record.event());
          if (record.event() instanceof Event.Commit) {
            idle.worked();
          }
        }
      }
    }
    out.flush();
  }

  /** Prints an Extract's slot as decoded, before TABLE statements filter or mask anything. */
  public void peek(GroupName extract) throws IOException {
    Group group = new Groups(home).require(GroupKind.EXTRACT, extract);
    Registration registration = Registration.read(home, extract);
    if (registration == null) {
      throw new Fault(
          Code.REGISTRATION,
          group.title() + " has no slot.",
          "Name the Extract that reads the source, after REGISTER EXTRACT.");
    }
    ExtractParameters parameters = group.extractParameters(home);
    peek(
        Logins.resolve(home, parameters.common()),
        registration.slot(),
        registration.publications(),
        parameters.publications());
  }

  /** {@code source} is an address, or an alias of the credential store. */
  public void peek(String source, String slot, List<String> publications) throws IOException {
    peek(Logins.named(home, source), slot, List.of(), publications);
  }

  private void peek(Endpoint endpoint, String slot, List<String> own, List<String> named)
      throws IOException {
    EventEncoder encoder = encoder(endpoint.database());
    Peek.run(endpoint, slot, own, named, event -> show(encoder, event));
    out.flush();
  }

  private EventEncoder encoder(String database) {
    return new EventEncoder(
        format,
        database,
        false,
        messages -> {
          for (Message message : messages) {
            message.writeLine(out);
          }
        });
  }

  /** Returns false once the filter's last LSN has passed. */
  private boolean show(EventEncoder encoder, Event event) throws IOException {
    Lsn last = filter.last();
    if (event instanceof Event.Heartbeat heartbeat) {
      return last == null || heartbeat.lsn().isBefore(last);
    }
    if (event instanceof Event.NewSource) {
      return true;
    }
    if (event instanceof Event.Begin begin) {
      if (last != null && begin.commitLsn().isAfter(last)) {
        return false;
      }
      isChosen = filter.first() == null || !begin.commitLsn().isBefore(filter.first());
    }
    if (isChosen) {
      encoder.tell(event, table -> !table.schema().equals(ownSchema) && filter.takes(table));
    }
    return true;
  }
}
