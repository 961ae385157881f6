package deniable.core;

import java.math.BigInteger;

/** Budgets add up exactly, so that rounding can neither overspend nor refuse the last report. */
final class Fraction {
    static final Fraction ZERO = new Fraction(BigInteger.ZERO, BigInteger.ONE);

    private final BigInteger top, bottom;

    private Fraction(BigInteger top, BigInteger bottom) {
        this.top = top;
        this.bottom = bottom;
    }

    static Fraction parse(String text) {
        String[] parts = (text + "/1").split("/", -1);
        return new Fraction(new BigInteger(parts[0]), new BigInteger(parts[1]));
    }

    Fraction plus(Fraction other, long times) {
        BigInteger added = other.top.multiply(bottom).multiply(BigInteger.valueOf(times));
        BigInteger sum = top.multiply(other.bottom).add(added);
        BigInteger common = sum.gcd(bottom.multiply(other.bottom));
        return new Fraction(sum.divide(common), bottom.multiply(other.bottom).divide(common));
    }

    boolean exceeds(Fraction other) {
        return plus(other, -1).top.signum() > 0;
    }

    double toDouble() {
        return top.doubleValue() / bottom.doubleValue();
    }

    @Override
    public String toString() {
        return bottom.equals(BigInteger.ONE) ? top.toString() : top + "/" + bottom;
    }
}
