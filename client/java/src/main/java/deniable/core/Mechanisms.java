package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Each mechanism turns an encoded value into a few cells, with exact integer probabilities. The
 * names and formulas are those of docs/specification.md, which links to the proofs.
 */
final class Mechanisms {
    static final long EVEN_ODDS = 1L << 24;
    static final long FULL_SCALE = 1L << 32;
    private static final long NOTHING = -1;
    private static final List<String> NAMES = Arrays.asList(
            "rr",
            "levels",
            "subset",
            "projective",
            "sketch",
            "exponential",
            "hybrid",
            "laplace",
            "mdm",
            "gaussian",
            "sampled_vector",
            "laplace_vector",
            "gaussian_vector");

    private final JsonObject parameters;
    private final long size;
    private final long steps;
    private final long width;
    private final long margin;
    private final long odds;

    private Mechanisms(JsonObject parameters) {
        this.parameters = parameters;
        size = parameters.getLong("size");
        steps = parameters.getLong("steps");
        width = parameters.getLong("width");
        margin = parameters.getLong("margin");
        odds = parameters.getLong("odds");
    }

    static void check(String name) {
        if (!NAMES.contains(name)) throw new DeniableException("the mechanism '" + name + "' needs a newer SDK");
    }

    /** {@code channel} has a mechanism and its parameters. The cells are in increasing order. */
    static List<Long> sample(JsonObject channel, Object input) {
        String name = channel.getString("mechanism");
        Mechanisms with = new Mechanisms(channel.getObject("parameters"));
        List<Long> inputs = new ArrayList<>();
        Values.items(input).forEach(each -> inputs.add(((Number) each).longValue()));
        switch (name) {
            case "subset":
                return with.subset(inputs);
            case "sketch":
                return Collections.singletonList(with.sketch(inputs));
            case "sampled_vector":
                return with.vector("hybrid", inputs);
            case "laplace_vector":
                return with.vector("laplace", inputs);
            case "gaussian_vector":
                return with.vector("gaussian", inputs);
            default:
                return Collections.singletonList(with.cell(name, inputs.get(0)));
        }
    }

    private long cell(String name, long value) {
        switch (name) {
            case "rr":
                return response(value);
            case "levels":
                return response(value == NOTHING ? steps + 1 : grid(value, steps));
            case "projective":
                return projective(value);
            case "exponential":
                return band(value, steps, width);
            case "hybrid":
                return Entropy.below(1 << 16) < parameters.getLong("band_share")
                        ? 2 + band(value, steps, width)
                        : band(value, 1, 1);
            case "gaussian":
                long noisy = value + gaussianNoise(parameters.getLong("sigma")) + width / 2;
                return clamp(Math.floorDiv(noisy, width) + margin, cells(name));
            default:
                return clamp(grid(value, steps) - steps + Entropy.weighted(laplaceWeights()), cells(name));
        }
    }

    /** How many different cells a mechanism of one cell can send. */
    static long cells(String name, JsonObject parameters) {
        return new Mechanisms(parameters).cells(name);
    }

    private long cells(String name) {
        switch (name) {
            case "rr":
                return size;
            case "projective":
                return points(parameters.getLong("prime"), parameters.getLong("dimension"));
            case "exponential":
                return steps + width;
            case "hybrid":
                return 2 + steps + width;
            case "gaussian":
                return (FULL_SCALE + width - 1) / width + 2 * margin + 1;
            default:
                return steps + 2 * margin + 1;
        }
    }

    private long response(long value) {
        long draw = Entropy.below(size * EVEN_ODDS + odds - EVEN_ODDS);
        return draw < size * EVEN_ODDS ? draw / EVEN_ODDS : value;
    }

    private static long grid(long position, long steps) {
        return (position * steps + Entropy.below(FULL_SCALE)) / FULL_SCALE;
    }

    private long band(long position, long steps, long width) {
        BigInteger uniform = product(steps + width, EVEN_ODDS);
        BigInteger draw = Entropy.below(uniform.add(product(width, odds - EVEN_ODDS)));
        if (draw.compareTo(uniform) < 0) return draw.longValue() / EVEN_ODDS;
        return grid(position, steps)
                + draw.subtract(uniform).mod(product(width)).longValue();
    }

    private List<Long> subset(List<Long> inside) {
        long length = parameters.getLong("length");
        int items = inside.size();
        List<BigInteger> weights = new ArrayList<>();
        for (long held = 0; held <= Math.min(items, length); held++) {
            BigInteger subsets = choose(items, held).multiply(choose(size - items, length - held));
            weights.add(subsets.multiply(product(held > 0 ? odds : EVEN_ODDS)));
        }
        int held = Entropy.weighted(weights);
        List<Long> cells = Entropy.sample(size - items, length - held);
        for (long item : inside) cells.replaceAll(cell -> cell >= item ? cell + 1 : cell);
        if (held == items) {
            cells.addAll(inside);
        } else {
            Entropy.sample(items, held).forEach(at -> cells.add(inside.get(at.intValue())));
        }
        Collections.sort(cells);
        return cells;
    }

    private long projective(long value) {
        long prime = parameters.getLong("prime");
        long dimension = parameters.getLong("dimension");
        BigInteger uniform = product(points(prime, dimension), prime - 1, EVEN_ODDS);
        BigInteger draw =
                Entropy.below(uniform.add(product(points(prime, dimension - 1), prime - 1, odds - EVEN_ODDS)));
        if (draw.compareTo(uniform) < 0)
            return draw.mod(product(points(prime, dimension))).longValue();
        int top = 0;
        while (points(prime, top + 1) <= value) top++;
        // Every digit is chosen but the one under the value's top digit, which settles the product.
        long free = 1 + draw.subtract(uniform).divide(product(odds - EVEN_ODDS)).longValue();
        long lower = value - points(prime, top);
        long sum = 0;
        List<Long> digits = new ArrayList<>();
        for (; digits.size() < dimension - 1; free /= prime, lower /= prime) {
            digits.add(free % prime);
            sum += (free % prime) * (lower % prime);
        }
        digits.add(top, Math.floorMod(-sum, prime));
        int last = digits.size() - 1;
        while (digits.get(last) == 0) last--;
        long scale = product(digits.get(last)).modInverse(product(prime)).longValue();
        long offset = 0;
        for (int at = last - 1; at >= 0; at--) offset = offset * prime + digits.get(at) * scale % prime;
        return points(prime, last) + offset;
    }

    static long points(long prime, long digits) {
        return digits == 0 ? 0 : points(prime, digits - 1) * prime + 1;
    }

    private long sketch(List<Long> symbols) {
        JsonArray lengths = parameters.getArray("lengths");
        long rows = parameters.getLong("rows");
        boolean isWhole = Entropy.below(256) < parameters.getLong("whole_share");
        long row = isWhole
                ? lengths.size() * rows + Entropy.below(parameters.getLong("whole_rows"))
                : Entropy.below(lengths.size() * rows);
        JsonObject oracle = parameters.getObject("oracle");
        long slots = cells(oracle.getString("mechanism"), oracle.getObject("parameters"));
        int length = lengths.getInt((int) Math.min(row / rows, lengths.size() - 1));
        long hash = 0;
        for (long symbol : symbols.subList(0, Math.min(length, symbols.size()))) hash = mix(hash ^ symbol);
        // One fixed slot for "nothing" would inflate the strings that share it.
        long slot = symbols.contains(NOTHING)
                ? Entropy.below(slots)
                : Long.remainderUnsigned(mix(hash ^ ((row + 1) << 32)), slots);
        return row * slots + sample(oracle, slot).get(0);
    }

    /** The SplitMix64 step. */
    static long mix(long state) {
        long mixed = state + 0x9E3779B97F4A7C15L;
        mixed = (mixed ^ (mixed >>> 30)) * 0xBF58476D1CE4E5B9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
        return mixed ^ (mixed >>> 31);
    }

    private List<BigInteger> laplaceWeights() {
        BigInteger scale = product(1L << 48);
        BigInteger decay = product(parameters.getLong("decay"));
        int reach = (int) (steps + margin);
        BigInteger[] weights = new BigInteger[2 * reach + 1];
        BigInteger weight = BigInteger.ONE.shiftLeft(128);
        for (int away = 0; away <= reach; away++) {
            // The last weight holds its whole tail.
            weights[reach + away] = away < reach ? weight : divideUp(weight.multiply(scale), scale.subtract(decay));
            weights[reach - away] = weights[reach + away];
            weight = divideUp(weight.multiply(decay), scale);
        }
        return Arrays.asList(weights);
    }

    private static long gaussianNoise(long sigma) {
        while (true) {
            long size = Entropy.below(sigma);
            if (chance(product(size), product(sigma))) {
                while (chance(BigInteger.ONE, BigInteger.ONE)) size += sigma;
                boolean isNegative = Entropy.below(2) == 1;
                if ((size > 0 || !isNegative) && chance(product(size - sigma).pow(2), product(2, sigma, sigma)))
                    return isNegative ? -size : size;
            }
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

    private List<Long> vector(String each, List<Long> positions) {
        long length = parameters.getLong("length", size);
        List<Long> chosen = length < size ? Entropy.sample(size, length) : null;
        List<Long> cells = new ArrayList<>();
        for (int index = 0; index < size; index++) {
            if (chosen == null || chosen.contains((long) index))
                cells.add(index * cells(each) + cell(each, positions.get(index)));
        }
        return cells;
    }

    private static long clamp(long cell, long cells) {
        return Math.min(Math.max(cell, 0), cells - 1);
    }

    private static BigInteger choose(long from, long count) {
        BigInteger ways = BigInteger.ONE;
        for (long taken = 0; taken < count; taken++)
            ways = ways.multiply(product(from - taken)).divide(product(taken + 1));
        return ways;
    }

    private static BigInteger divideUp(BigInteger top, BigInteger bottom) {
        return top.add(bottom).subtract(BigInteger.ONE).divide(bottom);
    }

    static BigInteger product(long... factors) {
        BigInteger product = BigInteger.ONE;
        for (long factor : factors) product = product.multiply(BigInteger.valueOf(factor));
        return product;
    }
}
