package io.pgtrail.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.command.Shell;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Globals;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.extract.pgoutput.PgOutputDecoder;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.pump.Signals;
import io.pgtrail.runtime.disk.Checksums;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Scratch;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.SampleTrail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.encryption.Wallet;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;

/**
 * What is fuzzed. Each takes any bytes, and may refuse them only by a {@link Fault} that has words
 * of its own. All files are on a {@link FakeDisk}, so that no input can name a real one.
 */
public enum Parser {
  PGOUTPUT {
    @Override
    void parse(byte[] input) {
      if (input.length > 0 && (input[0] & 1) == 0) {
        PgOutputDecoder.decode(ByteBuffer.wrap(input).position(1));
      } else if (input.length > 0
          && PgOutputDecoder.decodeInBlock(ByteBuffer.wrap(input).position(1))
              instanceof SourceMessage.Streamed streamed) {
        PgOutputDecoder.decode(streamed.content());
      }
    }

    @Override
    List<byte[]> seeds() {
      return Stream.of(
              "004200000001000000a000000000000f4241fffffffe",
              "00528000000100c3a400660001016964000000001700000009",
              "0055000000094b0001740000000137" + "4e000175",
              "01490000000600000009" + "4e00026e740000000137",
              "00540000000101" + "00000009",
              "004d0100000000000000077000000000020001")
          .map(HexFormat.of()::parseHex)
          .toList();
    }
  },

  TRAIL {
    @Override
    void parse(byte[] input) throws IOException {
      Path file = new FakeDisk().path("/aa000000000");
      Files.write(file, input);
      read(file);
      // Once more with valid checksums, behind which a mutation would never get.
      ByteArrayOutputStream sealed = new ByteArrayOutputStream();
      sealed.write(SampleTrail.header());
      sealed.write(sealed(input));
      read(Files.write(file.resolveSibling("bb000000000"), sealed.toByteArray()));
      // And encrypted: whole, then with the input as further blocks, then with one byte altered.
      Path encrypted = file.resolveSibling("cc000000000");
      SampleTrail.encrypt(encrypted, Keys.WALLET, sealed(input));
      read(encrypted);
      byte[] stored = ArrayUtils.addAll(Files.readAllBytes(encrypted), input);
      read(Files.write(encrypted, stored));
      stored[Math.floorMod(Arrays.hashCode(input), stored.length)] ^= (byte) 1;
      read(Files.write(encrypted, stored));
    }

    private void read(Path path) throws IOException {
      try (TrailFile file = TrailFile.open(path, Keys.WALLET)) {
        for (TrailRecord record = file.next(); record != null; record = file.next()) {
          show(record.event());
        }
      } catch (Fault fault) {
        requireClear(fault);
      }
    }

    @Override
    List<byte[]> seeds() throws IOException {
      return List.of(records(), SampleTrail.header());
    }
  },

  FRAMES {
    @Override
    void parse(byte[] input) throws IOException {
      RecordStream.Reader frames =
          new RecordStream.Reader(new ByteArrayInputStream(sealed(input)), 1 << 20);
      try {
        while (true) {
          RecordStream.Frame frame = frames.next();
          if (frame.event() != null) {
            show(frame.event());
          } else {
            Signals.read(frame);
          }
        }
      } catch (RecordStream.Malformed | EOFException refused) {
        // Either ends the connection.
      }
    }

    @Override
    List<byte[]> seeds() throws IOException {
      return List.of(records(), Signals.samples());
    }
  },

  PARAMETERS {
    @Override
    void parse(byte[] input) throws IOException {
      Path home = new FakeDisk().path("/");
      ParameterFile file =
          new ParameterFile(Files.write(home.resolve("g.prm"), input), home, Map.of("HOME", "/"));
      List<Callable<?>> readers =
          List.of(
              () -> ExtractParameters.read(file, "g"),
              () -> ReplicatParameters.read(file, "g"),
              () -> ManagerParameters.read(file),
              () -> Globals.read(file));
      try {
        Scratch.unchecked(readers.get(input.length % readers.size()));
      } catch (Fault fault) {
        requireClear(fault);
      }
    }

    @Override
    List<byte[]> seeds() throws IOException {
      List<String> texts =
          new ArrayList<>(
              List.of(
                  "MACRO #m PARAMS (#a) BEGIN MAP #a.t, TARGET x.t END;\n#m (s);\nINCLUDE g.prm\n"));
      for (Path file : Home.list(Path.of("conf")).stream().filter(Files::isRegularFile).toList()) {
        texts.add(Files.readString(file).replaceAll("(?m)^--\\s+(?=[A-Z]{3})|--.*", ""));
      }
      texts.addAll(quoted("parameters.md"));
      // The length picks the kind of file.
      return texts.stream()
          .flatMap(
              text ->
                  IntStream.range(0, 4).mapToObj(pad -> (text + " ".repeat(pad)).getBytes(UTF_8)))
          .toList();
    }
  },

  COMMANDS {
    @Override
    void parse(byte[] input) throws IOException {
      Shell.tryHarmless(new String(input, UTF_8), new FakeDisk().path("/"), Parser::requireClear);
    }

    @Override
    List<byte[]> seeds() throws IOException {
      return Stream.concat(
              quoted("commands.md").stream(),
              Stream.of(
                  "ADD REPLICAT r2, EXTTRAIL dirdat/aa, BEGIN 2026-01-02 03:04:05",
                  "ALTER REPLICAT r1, EXTSEQNO 1, EXTRBA 2",
                  "ADD EXTRACT p2, EXTTRAILSOURCE dirdat/aa",
                  "ADD RMTTRAIL dirdat/rt, EXTRACT p1, MEGABYTES 5",
                  "STATS r1, TABLE s.*, TOTAL",
                  "INFO ER *, DETAIL"))
          .map(text -> text.getBytes(UTF_8))
          .toList();
    }
  },

  EXPRESSIONS {
    @Override
    void parse(byte[] input) {
      List<String> types =
          List.of(
              "integer", "text", "numeric", "boolean", "timestamp with time zone", "bytea", "text");
      TableDefinition table =
          new TableDefinition(
              1,
              Samples.name("s.t"),
              List.of(),
              ReplicaIdentity.FULL,
              IntStream.range(0, types.size())
                  .mapToObj(
                      i ->
                          new Column(
                              "abcdefg".substring(i, i + 1),
                              true,
                              new ColumnType(0, -1, types.get(i))))
                  .toList());
      RowChange change =
          new RowChange(
              RowChange.Kind.INSERT,
              table,
              null,
              Samples.row(
                  "7", "Zoë 😀", "-0.10", "t", "2026-03-01 23:30:05.25+00", "\\x00ff", null));
      for (MapRule rule :
          Samples.replicat("MAP s.t, TARGET s.t, COLMAP (v = " + new String(input, UTF_8) + ");")
              .maps()) {
        show(
            Transform.of(table, rule, null)
                .apply(change, new EvalContext(new Event.Begin(1, Lsn.ZERO, Instant.EPOCH, ""))));
      }
    }

    @Override
    List<byte[]> seeds() throws IOException {
      return Stream.concat(
              quoted("mapping.md").stream().filter(text -> text.startsWith("@")),
              Stream.of(
                  "-(a - 10) * c \\ 4 / 3",
                  "@IF (d AND e > '2026-01-01', b, g)",
                  "@DATE ('YYYY-MM-DD', 'JTS', a)",
                  "@STREXT (@STRSUB (b, 'o', 'x'), 1, a)",
                  "@CASE (a, 1, @BINTOHEX (f), @NUMSTR (b))",
                  "@STRNUM (c, RIGHTZERO, 9)",
                  "@RANGE (1, 2, a)"))
          .map(text -> text.getBytes(UTF_8))
          .toList();
    }
  };

  private static final class Keys {
    private static final Path DIRECTORY = new FakeDisk().path("/wallet");
    static final Wallet WALLET = new Wallet(() -> DIRECTORY);

    static {
      Scratch.unchecked(WALLET::add);
    }
  }

  abstract void parse(byte[] input) throws IOException;

  abstract List<byte[]> seeds() throws IOException;

  /** Jazzer's entry. The property pgtrail.parser says which it is for. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    valueOf(System.getProperty("pgtrail.parser")).check(input);
  }

  void check(byte[] input) throws IOException {
    try {
      parse(input.clone());
    } catch (Fault fault) {
      requireClear(fault);
    }
  }

  private static void requireClear(Fault fault) {
    if (fault.code() == Code.DEFECT
        || fault.code() == Code.OUT_OF_MEMORY
        || fault.problem().isBlank()) {
      throw new AssertionError(fault);
    }
  }

  /** What has been accepted must be fit for use. */
  private static void show(Event event) {
    if (event instanceof RowChange change) {
      assertThat(change.oldValues() != null || change.newValues() != null).isTrue();
    }
  }

  /** What a page of the manual has in backquotes. */
  private static List<String> quoted(String page) throws IOException {
    return Pattern.compile("`([^`\n]+)`")
        .matcher(Files.readString(Path.of("docs", page)))
        .results()
        .map(match -> match.group(1).replaceAll("[\\[\\]{}\\\\]", ""))
        .toList();
  }

  private static byte[] records() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    RecordStream.Writer writer = new RecordStream.Writer(bytes);
    for (Event event : SampleTrail.allEvents()) {
      writer.event(event);
    }
    writer.signal(5, new byte[0]);
    return bytes.toByteArray();
  }

  /** With the right checksum on each record whose length is possible. */
  private static byte[] sealed(byte[] records) {
    ByteBuffer all = ByteBuffer.wrap(records.clone());
    for (int at = 0;
        at + 10 <= records.length && all.getInt(at) >= 10 && all.getInt(at) <= records.length - at;
        at += all.getInt(at)) {
      all.putInt(at + all.getInt(at) - 4, Checksums.crc32c(all.array(), at, all.getInt(at) - 4));
    }
    return all.array();
  }
}
