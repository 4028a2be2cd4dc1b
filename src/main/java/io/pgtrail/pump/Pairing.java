package io.pgtrail.pump;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.runtime.security.CredentialStore.Credential;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.runtime.security.WebTrust;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Who may send trails to this home, and to whom it may send. A token holds the fingerprint of the
 * receiving Manager and a secret for one peer, of which that Manager keeps only the hash. All of it
 * is in the credential store, under domains that its own commands do not touch.
 */
public final class Pairing {
  private static final String SELF = CredentialStore.RESERVED + "self";
  private static final String PEERS = CredentialStore.RESERVED + "peer";
  private static final String REMOTES = CredentialStore.RESERVED + "remote";
  private static final String MANAGER = "manager";
  private static final String OWN_PUMPS = "this home";
  private static final Pattern TOKEN =
      Pattern.compile("pgt1\\.(\\p{XDigit}{64})\\.(\\p{XDigit}{64})");

  /** What a pump needs to reach one Manager. */
  record Token(String fingerprint, String secret) {
    String text() {
      return "pgt1." + fingerprint + "." + secret;
    }

    @Override
    public String toString() {
      return "Token";
    }
  }

  private final Home home;
  private final CredentialStore store;

  public Pairing(Home home) {
    this.home = home;
    store = new CredentialStore(home);
  }

  /** Returns the token for the peer's ADD REMOTE. It cannot be shown again. */
  public String addPeer(String name) throws IOException {
    Token token = new Token(fingerprint(), Tls.digest(CredentialStore.random(32)));
    store.update(
        all -> {
          if (all.stream().anyMatch(credential -> credential.isNamed(PEERS, name))) {
            throw new Fault(
                Code.NOT_PAIRED,
                "The peer " + name + " exists already.",
                "DELETE PEER " + name + " revokes its token; then add it again.");
          }
          all.add(new Credential(PEERS, name, "", hash(token.secret())));
        });
    return token.text();
  }

  public void addRemote(String address, String token) throws IOException {
    if (!TOKEN.matcher(token).matches()) {
      throw new Fault(
          Code.NOT_PAIRED, "That is not a token of ADD PEER.", "Copy all of it, from pgt1 on.");
    }
    store.put(new Credential(REMOTES, address, "", token));
  }

  public void deletePeer(String name) throws IOException {
    delete(PEERS, name, "INFO PEER");
  }

  public void deleteRemote(String address) throws IOException {
    delete(REMOTES, address, "INFO REMOTE");
  }

  private void delete(String domain, String name, String listing) throws IOException {
    if (store.find(domain, name) == null) {
      throw new Fault(
          Code.NOT_PAIRED, name + " is not paired.", listing + " lists those that are.");
    }
    store.remove(domain, name);
  }

  /**
   * Returns the TLS context with which CONNECT checks a Manager's web port. {@code accepts} decides
   * on a fingerprint that is met for the first time.
   */
  public SSLContext trustIn(
      String host, int port, @Nullable String fingerprint, Predicate<String> accepts)
      throws IOException {
    String own = store.find(SELF, MANAGER) == null ? null : fingerprint();
    return WebTrust.of(store, host, port, fingerprint, own, accepts);
  }

  public List<String> peers() throws IOException {
    return store.in(PEERS).stream().map(Credential::alias).toList();
  }

  public List<String> remotes() throws IOException {
    return store.in(REMOTES).stream().map(Credential::alias).toList();
  }

  /**
   * Returns the token for a Manager. A local address without a pairing is taken to be this home's
   * own Manager.
   */
  Token tokenFor(RemoteHost host) throws IOException {
    Credential remote = store.find(REMOTES, host.toString());
    Matcher parts = TOKEN.matcher(remote == null ? "" : requireNonNull(remote.password()));
    if (parts.matches()) {
      return new Token(parts.group(1), parts.group(2));
    }
    if (!isThisHost(host.host())) {
      throw Tls.notPaired(host, "This home is not paired with the Manager on " + host + ".");
    }
    return new Token(fingerprint(), ownSecret());
  }

  /** Fails unless that Manager answers, and is the one that this home is paired with. */
  public void requireReachable(RemoteHost host) throws IOException {
    RemoteTrail.probe(host, tokenFor(host));
  }

  private static boolean isThisHost(String host) throws SocketException {
    try {
      InetAddress address = InetAddress.getByName(host);
      return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
    } catch (UnknownHostException e) {
      return false;
    }
  }

  /** Returns the name of the peer that has this secret, or null if none has. */
  @Nullable String peerWith(String secret) throws IOException {
    byte[] presented = hash(secret).getBytes(UTF_8);
    if (MessageDigest.isEqual(presented, hash(ownSecret()).getBytes(UTF_8))) {
      return OWN_PUMPS;
    }
    return store.in(PEERS).stream()
        .filter(
            peer ->
                MessageDigest.isEqual(presented, requireNonNull(peer.password()).getBytes(UTF_8)))
        .map(Credential::alias)
        .findFirst()
        .orElse(null);
  }

  /** Returns the Manager's key and certificate, which are generated at the first call. */
  public Tls.Identity identity() throws IOException {
    Base64.Encoder encoder = Base64.getEncoder();
    if (store.find(SELF, MANAGER) == null) {
      Tls.Identity made = Tls.Identity.generate(home.temporaryDirectory());
      store.create();
      store.update(
          all -> {
            if (all.stream().noneMatch(credential -> credential.isNamed(SELF, MANAGER))) {
              String certificate = encoder.encodeToString(made.certificate());
              all.add(
                  new Credential(SELF, MANAGER, certificate, encoder.encodeToString(made.key())));
            }
          });
    }
    Credential stored = requireNonNull(store.find(SELF, MANAGER));
    return new Tls.Identity(
        Base64.getDecoder().decode(stored.password()),
        Base64.getDecoder().decode(stored.address()));
  }

  /**
   * Derives the secret of this home's own pumps from the Manager's key, which only this home can
   * read.
   */
  private String ownSecret() throws IOException {
    return Tls.digest(identity().key());
  }

  private String fingerprint() throws IOException {
    return Tls.digest(identity().certificate());
  }

  private static String hash(String secret) {
    return Tls.digest(secret.getBytes(UTF_8));
  }
}
