package deniable.core;

import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.*;
import java.util.stream.LongStream;

/** All of the SDK's randomness. It comes from the operating system, and takes no seed. */
public final class Entropy {
    @SuppressWarnings("FieldCanBeFinal") // the tests of the shared vectors replace it by reflection
    private static SecureRandom source = new SecureRandom();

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
        while (true) {
            BigInteger draw = new BigInteger(1, token(length));
            if (draw.compareTo(all.subtract(all.mod(bound))) < 0) return draw.mod(bound);
        }
    }

    /** A uniform set of {@code count} integers below the bound, in increasing order. */
    static List<Long> sample(long bound, long count) {
        BigInteger rest = count == 0 ? BigInteger.ZERO : below(orders(bound, count));
        Set<Long> chosen = new TreeSet<>();
        for (long size = bound - count + 1; size <= bound; rest = rest.divide(product(size++))) {
            if (!chosen.add(rest.mod(product(size)).longValue())) chosen.add(size - 1);
        }
        return new ArrayList<>(chosen);
    }

    /** An index, with a chance in proportion to its weight. */
    static int weighted(List<BigInteger> weights) {
        BigInteger rest = below(weights.stream().reduce(BigInteger.ZERO, BigInteger::add));
        int index = 0;
        while (rest.compareTo(weights.get(index)) >= 0) rest = rest.subtract(weights.get(index++));
        return index;
    }

    /** The ways to pick {@code count} of so many, one after another. */
    static BigInteger orders(long from, long count) {
        return product(LongStream.rangeClosed(from - count + 1, from).toArray());
    }

    static BigInteger product(long... factors) {
        return LongStream.of(factors).mapToObj(BigInteger::valueOf).reduce(BigInteger.ONE, BigInteger::multiply);
    }
}
