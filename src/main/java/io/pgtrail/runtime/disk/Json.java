package io.pgtrail.runtime.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.jr.ob.JSON;
import com.fasterxml.jackson.jr.ob.JacksonJrExtension;
import com.fasterxml.jackson.jr.ob.api.ExtensionContext;
import com.fasterxml.jackson.jr.ob.api.ReaderWriterProvider;
import com.fasterxml.jackson.jr.ob.api.ValueReader;
import com.fasterxml.jackson.jr.ob.api.ValueWriter;
import com.fasterxml.jackson.jr.ob.impl.JSONReader;
import com.fasterxml.jackson.jr.ob.impl.JSONWriter;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import java.io.CharConversionException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/** Records as JSON. A stored one has a {@code version} component, which is checked first. */
public final class Json {
  /** Values that are written as their {@code toString}, and how each is read back. */
  private static final Map<Class<?>, Function<String, Object>> AS_TEXT =
      Map.ofEntries(
          Map.entry(Instant.class, Instant::parse),
          Map.entry(Duration.class, Duration::parse),
          Map.entry(Lsn.class, Lsn::parse),
          Map.entry(GroupName.class, GroupName::new));

  /**
   * The keys of a {@code Map.of} are written sorted, since their order differs in each process. A
   * record component that is declared as a Map is written in its own order.
   */
  private static final Class<?> MAP_OF = Map.of(1, 1, 2, 2).getClass();

  private static final JSON MAPPER =
      JSON.builder()
          .enable(
              JSON.Feature.PRETTY_PRINT_OUTPUT,
              JSON.Feature.USE_FIELD_MATCHING_GETTERS,
              JSON.Feature.WRITE_NULL_PROPERTIES)
          .disable(JSON.Feature.USE_IS_GETTERS)
          .register(
              new JacksonJrExtension() {
                @Override
                protected void register(ExtensionContext context) {
                  context.insertProvider(new OwnTypes());
                }
              })
          .build();

  /**
   * A value whose JSON is that of another object, so that its type can change and its JSON stay.
   */
  public interface Converted {
    Object toJson();
  }

  private Json() {}

  public static byte[] encode(Object value) throws IOException {
    return (MAPPER.asString(value) + "\n").getBytes(UTF_8);
  }

  public static String line(Object value) throws IOException {
    return MAPPER.without(JSON.Feature.PRETTY_PRINT_OUTPUT).asString(value);
  }

  /** Parses an API request or response, whose version is in the URL instead of the body. */
  public static <T> T parse(byte[] bytes, Class<T> type) throws IOException {
    T value = type == Map.class ? type.cast(MAPPER.mapFrom(bytes)) : MAPPER.beanFrom(type, bytes);
    if (value == null) {
      throw new IOException("null is no " + type.getSimpleName());
    }
    return value;
  }

  /** Whether values of this type are strings. */
  public static boolean isText(Class<?> type) {
    return AS_TEXT.containsKey(type);
  }

  /** {@code origin} names the bytes in an error. */
  public static <T> T decode(byte[] bytes, Class<T> type, int version, Object origin)
      throws IOException {
    try {
      if (!(MAPPER.anyFrom(bytes) instanceof Map<?, ?> fields)
          || !(fields.get("version") instanceof Number found)) {
        throw damaged(origin);
      }
      Formats.requireVersion(origin, found.longValue(), version);
      return MAPPER.beanFrom(type, bytes);
    } catch (JsonProcessingException
        | CharConversionException
        | IllegalArgumentException
        | DateTimeParseException e) {
      throw damaged(origin);
    }
  }

  public static <T> T decode(String text, Class<T> type, int version, Object origin) {
    return Failable.get(() -> decode(text.getBytes(UTF_8), type, version, origin));
  }

  /** Null if the file does not exist. */
  public static <T> @Nullable T read(Path file, Class<T> type, int version) throws IOException {
    try {
      return decode(Files.readAllBytes(file), type, version, file);
    } catch (NoSuchFileException e) {
      return null;
    }
  }

  private static Fault damaged(Object origin) {
    return new Fault(
        Code.FILE_DAMAGED, origin + " is damaged.", "Restore it from a backup of the home.");
  }

  private static final class OwnTypes extends ReaderWriterProvider {
    @Override
    public @Nullable ValueReader findValueReader(JSONReader unused, Class<?> type) {
      Function<String, Object> parse = AS_TEXT.get(type);
      return parse == null
          ? null
          : new ValueReader(type) {
            @Override
            public @Nullable Object read(JSONReader reader, JsonParser parser) throws IOException {
              String text = parser.getValueAsString();
              return text == null ? null : parse.apply(text);
            }
          };
    }

    @Override
    public @Nullable ValueWriter findValueWriter(JSONWriter writer, Class<?> type) {
      boolean isOwn = isText(type) || type == MAP_OF || Converted.class.isAssignableFrom(type);
      return isOwn ? new OwnWriter(type) : null;
    }
  }

  private record OwnWriter(Class<?> valueType) implements ValueWriter {
    @Override
    public void writeValue(JSONWriter writer, JsonGenerator generator, Object value)
        throws IOException {
      if (value instanceof Converted converted) {
        writer.writeValue(converted.toJson());
      } else {
        writer.writeValue(value instanceof Map<?, ?> map ? new TreeMap<>(map) : value.toString());
      }
    }
  }
}
