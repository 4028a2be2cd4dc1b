package io.pgtrail.config;

import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * WEBPORT.
 *
 * @param certificate null for Manager's self-signed certificate
 * @param deployment the name that CONNECT has to give, if it gives one; null to accept any
 */
public record WebRule(
    Listening listening,
    @Nullable String certificate,
    @Nullable String key,
    @Nullable String deployment) {
  static WebRule parse(Words words) {
    Listening listening = Listening.parse(words);
    String certificate = null;
    String key = null;
    String deployment = null;
    while (!words.atEnd()) {
      if (words.accept("CERTIFICATE")) {
        certificate = words.pathText("a certificate in PEM", Confinement.Use.CERTIFICATE);
        words.expect("KEY");
        key = words.pathText("its key in PEM", Confinement.Use.CERTIFICATE);
      } else if (words.accept("BINDADDRESS")) {
        listening = new Listening(words.word("an address"), listening.port());
      } else {
        words.expect("DEPLOYMENT");
        deployment = words.word("a name");
      }
    }
    return new WebRule(listening, certificate, key, deployment);
  }
}
