package deniable.host;

import deniable.DeniableException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Base64;

/** An aggregator's public key, as RFC 9458 section 3 encodes it. */
final class GatewayKey {
    /** X25519, HKDF-SHA256 and AES-128-GCM, by their HPKE ids. */
    static final byte[] SUITE = {0, 0x20, 0, 1, 0, 1};

    final byte id;
    final byte[] publicKey = new byte[32];

    GatewayKey(String text) {
        try {
            ByteBuffer config = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text.trim()));
            id = config.get();
            boolean isSound = config.getShort() == 0x20 && config.get(publicKey).getShort() == config.remaining();
            while (isSound && config.getInt() != 0x0001_0001) {
                // Other suites are passed over, and the buffer ends if ours is not among them.
            }
            if (!isSound) throw new IllegalArgumentException();
        } catch (IllegalArgumentException | BufferUnderflowException error) {
            throw new DeniableException("gatewayKey must be the text that `deniable keys new` prints");
        }
    }
}
