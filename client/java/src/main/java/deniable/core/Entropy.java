package deniable.core;

import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** All of the SDK's randomness. It comes from the operating system, and takes no seed. */
public final class Entropy {
    @SuppressWarnings("FieldCanBeFinal") // the tests of the shared vectors replace it by reflection
    private static SecureRandom source = new SecureRandom();

    private Entropy() {}

    public static byte[] token(int length) {
        byte[] bytes = new byte[length];
        source.nextBytes(bytes);
        return bytes;
    }

    public static long below(long bound) {
        return below(BigInteger.valueOf(bound)).longValue();
    }

    /** Exactly uniform: a draw past the last whole multiple of the bound is thrown away. */
    static BigInteger below(BigInteger bound) {
        int length = (bound.bitLength() + 15) / 8;
        BigInteger all = BigInteger.ONE.shiftLeft(8 * length);
        BigInteger limit = all.subtract(all.mod(bound));
        while (true) {
            BigInteger draw = new BigInteger(1, token(length));
            if (draw.compareTo(limit) < 0) return draw.mod(bound);
        }
    }

    /** A uniform set of {@code count} integers below the bound, in increasing order. */
    static List<Long> sample(long bound, long count) {
        BigInteger orders = BigInteger.ONE;
        for (long size = bound - count + 1; size <= bound; size++) orders = orders.multiply(BigInteger.valueOf(size));
        BigInteger rest = count == 0 ? orders : below(orders);
        Set<Long> chosen = new TreeSet<>();
        for (long size = bound - count + 1; size <= bound; size++) {
            BigInteger[] parts = rest.divideAndRemainder(BigInteger.valueOf(size));
            rest = parts[0];
            chosen.add(chosen.contains(parts[1].longValue()) ? size - 1 : parts[1].longValue());
        }
        return new ArrayList<>(chosen);
    }

    /** An index, with a chance in proportion to its weight. */
    static int weighted(List<BigInteger> weights) {
        BigInteger rest = below(weights.stream().reduce(BigInteger.ZERO, BigInteger::add));
        for (int index = 0; ; index++) {
            rest = rest.subtract(weights.get(index));
            if (rest.signum() < 0) return index;
        }
    }
}
