package deniable.core;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Text and numbers as bytes, joining and hashing. */
public final class Bytes {
    public static String toHex(byte[] bytes) {
        return new BigInteger(join(new byte[] {1}, bytes)).toString(16).substring(1); // the 1 keeps leading zeros
    }

    public static byte[] fromHex(String text) {
        return Arrays.copyOfRange(new BigInteger("1" + text, 16).toByteArray(), 1, 1 + text.length() / 2);
    }

    /** The last {@code length} of a number's eight bytes, the highest first. */
    public static byte[] of(long number, int length) {
        return Arrays.copyOfRange(ByteBuffer.allocate(8).putLong(number).array(), 8 - length, 8);
    }

    public static byte[] of(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    public static String toText(byte[] bytes) {
        return new String(bytes, StandardCharsets.UTF_8);
    }

    public static byte[] join(byte[]... parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        for (byte[] part : parts) joined.write(part, 0, part.length);
        return joined.toByteArray();
    }

    /** The SplitMix64 step. It is a hash, and never a source of noise. */
    static long mix(long state) {
        long mixed = state + 0x9E3779B97F4A7C15L;
        mixed = (mixed ^ (mixed >>> 30)) * 0xBF58476D1CE4E5B9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
        return mixed ^ (mixed >>> 31);
    }
}
