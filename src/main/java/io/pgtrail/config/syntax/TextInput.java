package io.pgtrail.config.syntax;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads text as editors on any system save it: UTF-8 or UTF-16, with or without a BOM, any line
 * ends.
 */
public final class TextInput {
  /** The limit for a file, and for all that macros and INCLUDE make of it. */
  public static final int MAX_BYTES = 16 << 20;

  private static final Pattern CHARSET = Pattern.compile("(?i)\\s*CHARSET\\s+([\\w-]+)");

  private TextInput() {}

  /**
   * Bytes that are not valid become U+FFFD, which is harmless in a comment and refused elsewhere.
   */
  public static BufferedReader reader(InputStream bytes) throws IOException {
    BufferedInputStream in = new BufferedInputStream(bytes);
    in.mark(2);
    int first = in.read();
    // A line feed is a whole line, so waiting for a second byte would block an interactive user.
    int second = first == '\n' ? -1 : in.read();
    in.reset();
    Charset charset = UTF_8;
    if ((first == 0xFF && second == 0xFE) || (first > 0 && second == 0)) {
      charset = StandardCharsets.UTF_16LE;
    } else if ((first == 0xFE && second == 0xFF) || (first == 0 && second > 0)) {
      charset = StandardCharsets.UTF_16BE;
    }
    return new BufferedReader(new InputStreamReader(in, charset));
  }

  static boolean isKnownCharset(String name) {
    return name.matches("\\p{Alnum}[\\w.:+-]*") && Charset.isSupported(name);
  }

  /** The lines of a file. A first line {@code CHARSET name} says how the others are encoded. */
  public static List<String> lines(Path file) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    }
    if (bytes.length > MAX_BYTES) {
      throw new Fault(
          Code.BAD_PARAMETER,
          file + " is over the limit of " + (MAX_BYTES >> 20) + " MB.",
          "Check that it is the right file; wildcards make long lists short.");
    }
    Matcher declared =
        CHARSET.matcher(new String(bytes, 0, Math.min(80, bytes.length), ISO_8859_1));
    if (declared.lookingAt() && isKnownCharset(declared.group(1))) {
      return new String(bytes, Charset.forName(declared.group(1))).lines().toList();
    }
    return reader(new ByteArrayInputStream(bytes)).lines().toList();
  }
}
