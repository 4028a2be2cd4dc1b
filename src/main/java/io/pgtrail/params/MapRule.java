package io.pgtrail.params;

/** A MAP statement, with the positional parameters that stood before it. */
public record MapRule(
    Location location, TablePattern source, TablePattern target, Toggles toggles) {}
