package io.pgtrail.target.postgres.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * A statement with a {@code ?} for each of its parameters, which go in binary and are never copied.
 */
public record BoundStatement(String sql, List<Parameter> parameters) {
  /** The type's OID, and the bytes of a value; none for NULL. */
  public record Parameter(int type, @Nullable ByteBuffer bytes) {
    public static Parameter bytea(@Nullable ByteBuffer bytes) {
      return new Parameter(Oid.BYTEA, bytes);
    }

    static Parameter textArray(byte[] encoded) {
      return new Parameter(Oid.TEXT_ARRAY, ByteBuffer.wrap(encoded));
    }
  }

  static BoundStatement of(String sql) {
    return new BoundStatement(sql, List.of());
  }

  /** Binds each value's {@code toString} as text. */
  public static BoundStatement withTexts(String sql, Object... values) {
    return new BoundStatement(
        sql,
        Stream.of(values)
            .map(
                value -> new Parameter(Oid.TEXT, ByteBuffer.wrap(value.toString().getBytes(UTF_8))))
            .toList());
  }

  long bytes() {
    long total = 0;
    for (Parameter parameter : parameters) {
      total += parameter.bytes() == null ? 0 : parameter.bytes().remaining();
    }
    return total;
  }
}
