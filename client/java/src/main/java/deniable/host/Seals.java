package deniable.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.core.Bytes;
import deniable.core.Entropy;
import deniable.core.Json;
import deniable.core.Wire;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.bouncycastle.crypto.AsymmetricCipherKeyPair;
import org.bouncycastle.crypto.digests.SHA256Digest;
import org.bouncycastle.crypto.generators.HKDFBytesGenerator;
import org.bouncycastle.crypto.hpke.HPKE;
import org.bouncycastle.crypto.hpke.HPKEContextWithEncapsulation;
import org.bouncycastle.crypto.params.HKDFParameters;
import org.bouncycastle.crypto.params.X25519PrivateKeyParameters;

/** Sealing with HPKE, for a mixer or a relay. Only this class needs Bouncy Castle. */
final class Seals {
    private static final int SECRET_BYTES = 16;

    private final GatewayKey key;
    private HPKEContextWithEncapsulation lastRequest;

    Seals(GatewayKey key) {
        this.key = key;
    }

    /** A batch for a mixer. It carries only the labels that its pools name. */
    byte[] answers(String app, JsonObject batch) throws GeneralSecurityException {
        Map<String, Object> answers = new TreeMap<>();
        Set<Object> carried = new HashSet<>();
        byte[] window = ByteBuffer.allocate(8).putLong(batch.getLong("start")).array();
        for (JsonArray report : Json.arrays(batch, "reports")) {
            JsonArray pool = JsonArray.from(app, key.publicKey, Bytes.fromHex(report.getString(1)));
            pool.addAll(report.getArray(3));
            carried.addAll(report.getArray(3).getArray(3));
            byte[] poolId = Bytes.sha256(Wire.pack(pool));
            byte[] cell = ByteBuffer.allocate(2)
                    .putShort((short) report.getArray(2).getInt(0))
                    .array();
            byte[] seal = seal(context(Bytes.join("deniable answer 1\0".getBytes(UTF_8), poolId, window)), cell);
            answers.put(Bytes.toHex(poolId), Arrays.asList(poolId, seal));
        }
        Map<String, String> labels = new TreeMap<>(Json.labels(batch.get("labels")));
        labels.keySet().retainAll(carried);
        return Wire.batch(app, batch, labels, "answers", answers.values());
    }

    /** RFC 9458 section 4.3. */
    byte[] request(byte[] message) throws GeneralSecurityException {
        byte[] header = Bytes.join(new byte[] {key.id}, GatewayKey.SUITE);
        lastRequest = context(Bytes.join("message/bhttp request\0".getBytes(UTF_8), header));
        return Bytes.join(header, seal(lastRequest, message));
    }

    /** RFC 9458 section 4.4. */
    byte[] openResponse(byte[] sealed) throws GeneralSecurityException {
        byte[] salt = Bytes.join(lastRequest.getEncapsulation(), Arrays.copyOf(sealed, SECRET_BYTES));
        byte[] secret = lastRequest.export("message/bhttp response".getBytes(UTF_8), SECRET_BYTES);
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        SecretKeySpec aes = new SecretKeySpec(derive(secret, salt, "key", SECRET_BYTES), "AES");
        cipher.init(Cipher.DECRYPT_MODE, aes, new GCMParameterSpec(128, derive(secret, salt, "nonce", 12)));
        return cipher.doFinal(sealed, SECRET_BYTES, sealed.length - SECRET_BYTES);
    }

    /** Each has a new key pair, so no two seals can be linked. */
    private HPKEContextWithEncapsulation context(byte[] info) {
        HPKE hpke = new HPKE(HPKE.mode_base, HPKE.kem_X25519_SHA256, HPKE.kdf_HKDF_SHA256, HPKE.aead_AES_GCM128);
        X25519PrivateKeyParameters own = new X25519PrivateKeyParameters(Entropy.token(32));
        return hpke.setupBaseS(
                hpke.deserializePublicKey(key.publicKey),
                info,
                new AsymmetricCipherKeyPair(own.generatePublicKey(), own));
    }

    private static byte[] seal(HPKEContextWithEncapsulation context, byte[] message) throws GeneralSecurityException {
        try {
            return Bytes.join(context.getEncapsulation(), context.seal(new byte[0], message));
        } catch (org.bouncycastle.crypto.InvalidCipherTextException error) {
            throw new GeneralSecurityException(error);
        }
    }

    private static byte[] derive(byte[] secret, byte[] salt, String info, int length) {
        HKDFBytesGenerator hkdf = new HKDFBytesGenerator(new SHA256Digest());
        hkdf.init(new HKDFParameters(secret, salt, info.getBytes(UTF_8)));
        byte[] derived = new byte[length];
        hkdf.generateBytes(derived, 0, length);
        return derived;
    }
}
