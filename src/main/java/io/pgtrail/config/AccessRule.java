package io.pgtrail.config;

import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.Words;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An ACCESSRULE of Manager, which allows or denies the addresses that pumps connect from. */
public record AccessRule(Predicate<InetAddress> addresses, int priority, boolean allows) {
  private static final int LOWEST_PRIORITY = 99;
  private static final Pattern NETWORK =
      Pattern.compile(
          "(\\d{1,3}(?:\\.\\d{1,3}){3}|[\\p{XDigit}]*:[\\p{XDigit}:.]+)(?:/(\\d{1,3}))?");

  /**
   * Returns nothing for a rule whose PROG matches no pump, since nothing else connects to Manager.
   */
  static Optional<AccessRule> parse(Words words) {
    String program = "*";
    Predicate<InetAddress> addresses = any -> true;
    int priority = LOWEST_PRIORITY;
    Boolean allows = null;
    while (!words.atEnd()) {
      if (words.accept("PROG")) {
        program = words.word("a program").toUpperCase(Locale.ROOT);
      } else if (words.accept("IPADDR")) {
        addresses = addresses(words);
      } else if (words.accept("PRI")) {
        priority = words.integer("PRI", 1, LOWEST_PRIORITY);
      } else {
        allows = words.expectOneOf("DENY", "ALLOW", "DENY").equals("ALLOW");
      }
    }
    if (allows == null) {
      throw words.unexpected("ALLOW or DENY");
    }
    if (Stream.of("SERVER", "COLLECTOR", "EXTRACT").noneMatch(NamePattern.glob(program)::matches)) {
      words.note("A rule for PROG " + program + " has no effect: only pumps connect to Manager.");
      return Optional.empty();
    }
    return Optional.of(new AccessRule(addresses, priority, allows));
  }

  private static Predicate<InetAddress> addresses(Words words) {
    String text = words.word("an address");
    if (text.matches("[\\d.*?]+") && NamePattern.glob(text).exact() == null) {
      return address -> NamePattern.glob(text).matches(address.getHostAddress());
    }
    Matcher network = NETWORK.matcher(text);
    byte[] base = network.matches() ? literal(network.group(1)) : new byte[0];
    int bits =
        base.length == 0 || network.group(2) == null
            ? 8 * base.length
            : Integer.parseInt(network.group(2));
    if (base.length == 0 || bits > 8 * base.length) {
      throw words.error(
          text + " is no IP address or network.",
          "Write 10.1.2.3, 10.1.* or 10.1.0.0/16. Names are not looked up.");
    }
    int hostBits = 8 * base.length - bits;
    return address ->
        address.getAddress().length == base.length
            && new BigInteger(1, address.getAddress())
                .shiftRight(hostBits)
                .equals(new BigInteger(1, base).shiftRight(hostBits));
  }

  /** Returns no bytes for a malformed address. The brackets keep Java from asking DNS about it. */
  private static byte[] literal(String address) {
    try {
      return InetAddress.getByName("[" + (address.contains(":") ? "" : "::ffff:") + address + "]")
          .getAddress();
    } catch (UnknownHostException e) {
      return new byte[0];
    }
  }

  /**
   * The first rule that matches decides. If there are rules and none matches, only loopback may
   * connect.
   */
  public static boolean admit(List<AccessRule> rules, InetAddress address) {
    return rules.stream()
        .filter(rule -> rule.addresses.test(address))
        .findFirst()
        .map(AccessRule::allows)
        .orElse(rules.isEmpty() || address.isLoopbackAddress());
  }
}
