package deniable.core;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;

/** Budgets add up exactly, so that rounding can neither overspend nor refuse the last report. */
public final class Fraction {
    public static final Fraction ZERO = new Fraction(BigInteger.ZERO, BigInteger.ONE);

    private final BigInteger top;
    private final BigInteger bottom;

    private Fraction(BigInteger top, BigInteger bottom) {
        BigInteger common = top.gcd(bottom);
        this.top = top.divide(common);
        this.bottom = bottom.divide(common);
    }

    public static Fraction parse(String text) {
        String[] parts = (text + "/1").split("/", -1);
        return new Fraction(new BigInteger(parts[0]), new BigInteger(parts[1]));
    }

    Fraction plus(Fraction other) {
        return new Fraction(top.multiply(other.bottom).add(other.top.multiply(bottom)), bottom.multiply(other.bottom));
    }

    Fraction times(long count) {
        return new Fraction(top.multiply(BigInteger.valueOf(count)), bottom);
    }

    boolean exceeds(Fraction other) {
        return plus(other.times(-1)).top.signum() > 0;
    }

    public double toDouble() {
        return new BigDecimal(top)
                .divide(new BigDecimal(bottom), MathContext.DECIMAL128)
                .doubleValue();
    }

    @Override
    public String toString() {
        return bottom.equals(BigInteger.ONE) ? top.toString() : top + "/" + bottom;
    }
}
