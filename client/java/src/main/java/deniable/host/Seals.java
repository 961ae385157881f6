package deniable.host;

import com.grack.nanojson.*;
import deniable.core.*;
import java.security.*;
import java.util.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;
import org.bouncycastle.crypto.AsymmetricCipherKeyPair;
import org.bouncycastle.crypto.digests.SHA256Digest;
import org.bouncycastle.crypto.generators.HKDFBytesGenerator;
import org.bouncycastle.crypto.hpke.*;
import org.bouncycastle.crypto.params.*;

/** Sealing with HPKE, for a mixer or a relay. Only this class needs Bouncy Castle. */
final class Seals {
    private static final int SECRET_BYTES = 16;

    private final byte[] header; // the key's id, then X25519, HKDF-SHA256 and AES-128-GCM by their HPKE ids
    private final byte[] publicKey;
    private HPKEContextWithEncapsulation latest;

    Seals(byte[] config) {
        header = new byte[] {config[0], 0, 0x20, 0, 1, 0, 1};
        publicKey = Arrays.copyOfRange(config, 3, 35);
    }

    /** A batch for a mixer. It carries only the labels that its pools name. */
    byte[] answers(String app, JsonObject batch) throws Exception {
        Map<String, Object> answers = new TreeMap<>();
        Set<Object> carried = new HashSet<>();
        for (JsonArray report : Json.arrays(batch, "reports")) {
            JsonArray pool = JsonArray.from(app, publicKey, Bytes.fromHex(report.getString(1)));
            pool.addAll(report.getArray(3));
            carried.addAll(report.getArray(3).getArray(3));
            byte[] poolId = MessageDigest.getInstance("SHA-256").digest(Wire.pack(pool));
            byte[] info = Bytes.join(Bytes.of("deniable answer 1\0"), poolId, Bytes.of(batch.getLong("start"), 8));
            byte[] seal = seal(info, Bytes.of(report.getArray(2).getLong(0), 2));
            answers.put(Bytes.toHex(poolId), Arrays.asList(poolId, seal));
        }
        JsonObject head = Wire.head(app, batch);
        ((Map<?, ?>) head.get("labels")).keySet().retainAll(carried);
        return Wire.pack(Json.set(head, "answers", answers.values()));
    }

    /** RFC 9458 section 4.3. */
    byte[] request(byte[] message) throws Exception {
        return Bytes.join(header, seal(Bytes.join(Bytes.of("message/bhttp request\0"), header), message));
    }

    /** RFC 9458 section 4.4. */
    byte[] openResponse(byte[] sealed) throws GeneralSecurityException {
        byte[] salt = Bytes.join(latest.getEncapsulation(), Arrays.copyOf(sealed, SECRET_BYTES));
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        SecretKeySpec key = new SecretKeySpec(derive(salt, "key", SECRET_BYTES), "AES");
        cipher.init(Cipher.DECRYPT_MODE, key, new GCMParameterSpec(128, derive(salt, "nonce", 12)));
        return cipher.doFinal(sealed, SECRET_BYTES, sealed.length - SECRET_BYTES);
    }

    /** Each has a new key pair, so no two seals can be linked. */
    private byte[] seal(byte[] info, byte[] message) throws Exception {
        HPKE hpke = new HPKE(HPKE.mode_base, HPKE.kem_X25519_SHA256, HPKE.kdf_HKDF_SHA256, HPKE.aead_AES_GCM128);
        X25519PrivateKeyParameters own = new X25519PrivateKeyParameters(Entropy.token(32));
        AsymmetricCipherKeyPair pair = new AsymmetricCipherKeyPair(own.generatePublicKey(), own);
        latest = hpke.setupBaseS(hpke.deserializePublicKey(publicKey), info, pair);
        return Bytes.join(latest.getEncapsulation(), latest.seal(new byte[0], message));
    }

    private byte[] derive(byte[] salt, String info, int length) {
        HKDFBytesGenerator hkdf = new HKDFBytesGenerator(new SHA256Digest());
        byte[] secret = latest.export(Bytes.of("message/bhttp response"), SECRET_BYTES);
        hkdf.init(new HKDFParameters(secret, salt, Bytes.of(info)));
        byte[] derived = new byte[length];
        hkdf.generateBytes(derived, 0, length);
        return derived;
    }
}
