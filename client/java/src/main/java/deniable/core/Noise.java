package deniable.core;

import static deniable.core.Entropy.product;

import java.math.BigInteger;
import java.util.*;

/** Discrete Laplace and Gaussian noise, with no floating point. */
final class Noise {
    /** From 0 to twice the reach, around the reach. Each step away is {@code decay} / 2^48 times as likely. */
    static long laplace(long reach, long decay) {
        List<BigInteger> weights = new ArrayList<>();
        BigInteger weight = BigInteger.ONE.shiftLeft(128);
        for (long away = 0; away < reach; away++, weight = scaledUp(weight, decay, 1L << 48)) weights.add(weight);
        weights.add(scaledUp(weight, 1L << 48, (1L << 48) - decay)); // the last holds its whole tail
        List<BigInteger> bothWays = new ArrayList<>(weights.subList(1, weights.size()));
        Collections.reverse(bothWays);
        bothWays.addAll(weights);
        return Entropy.weighted(bothWays);
    }

    static long gaussian(long sigma) {
        while (true) {
            long size = Entropy.below(sigma);
            if (!chance(product(size), product(sigma))) continue;
            while (chance(BigInteger.ONE, BigInteger.ONE)) size += sigma;
            long sign = 1 - 2 * Entropy.below(2);
            boolean isSecondZero = size == 0 && sign < 0;
            if (!isSecondZero && chance(product(size - sigma).pow(2), product(2, sigma, sigma))) return sign * size;
        }
    }

    /** True with probability e^(-top / bottom). */
    private static boolean chance(BigInteger top, BigInteger bottom) {
        BigInteger rest = top;
        for (; rest.compareTo(bottom) > 0; rest = rest.subtract(bottom)) {
            if (!chance(BigInteger.ONE, BigInteger.ONE)) return false;
        }
        long rounds = 1;
        while (Entropy.below(bottom.multiply(product(rounds))).compareTo(rest) < 0) rounds++;
        return rounds % 2 == 1;
    }

    private static BigInteger scaledUp(BigInteger weight, long top, long bottom) {
        return weight.multiply(product(top)).add(product(bottom - 1)).divide(product(bottom));
    }
}
