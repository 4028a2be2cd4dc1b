package io.pgtrail.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Set;
import java.util.regex.Pattern;

/** Writes names of database objects so that they are only ever read as names. */
public final class Identifiers {
  private static final int MAX_BYTES = 63;
  private static final int MAX_BYTES_PER_CHAR = 3;
  private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]*");

  /** The words that PostgreSQL does not take as a bare name. */
  private static final Set<String> RESERVED =
      Set.of(
          """
      all analyse analyze and any array as asc asymmetric authorization binary both case cast check
      collate collation column concurrently constraint create cross current_catalog current_date
      current_role current_schema current_time current_timestamp current_user default deferrable
      desc distinct do else end except false fetch for foreign freeze from full grant group having
      ilike in initially inner intersect into is isnull join lateral leading left like limit
      localtime localtimestamp natural not notnull null offset on only or order outer overlaps
      placing primary references returning right select session_user similar some symmetric
      system_user table tablesample then to trailing true union unique user using variadic verbose
      when where window with\
      """
              .split("\\s"));

  private Identifiers() {}

  /** Returns a name as the server keeps it: the whole characters that fit in 63 bytes. */
  public static String truncate(String name) {
    if (name.length() * MAX_BYTES_PER_CHAR <= MAX_BYTES) {
      return name;
    }
    CharBuffer rest = CharBuffer.wrap(name);
    UTF_8.newEncoder().encode(rest, ByteBuffer.allocate(MAX_BYTES), true);
    return name.substring(0, rest.position());
  }

  /** For statements that we run: always quoted. */
  public static String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  /** For people: quoted only where SQL or a parameter file would need it. */
  public static String display(String name) {
    return PLAIN.matcher(name).matches() && !RESERVED.contains(name) ? name : quote(name);
  }
}
