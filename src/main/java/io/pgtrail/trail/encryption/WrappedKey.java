package io.pgtrail.trail.encryption;

import java.util.UUID;

/** A file's key, as its header has it: in hexadecimal, wrapped by the master key with this id. */
public record WrappedKey(UUID masterKey, String wrapped) {}
