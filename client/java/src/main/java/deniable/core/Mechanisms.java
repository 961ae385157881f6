package deniable.core;

import static deniable.core.Entropy.product;

import com.grack.nanojson.*;
import java.math.BigInteger;
import java.util.*;

// Each mechanism turns an encoded value into a few cells, with exact integer probabilities. The names and formulas are
// those of docs/specification.md, which links to the proofs.
final class Mechanisms {
    static final long EVEN_ODDS = 1L << 24, FULL_SCALE = 1L << 32;
    static final String NAMES = "rr levels subset projective sketch exponential hybrid laplace mdm gaussian"
            + " sampled_vector laplace_vector gaussian_vector";
    private static final long NOTHING = -1;

    private final String name; // for a vector, that of each coordinate's mechanism
    private final boolean isVector;
    private final JsonObject given;
    private final long size, steps, width, odds;

    /** {@code channel} has a mechanism and its parameters. */
    Mechanisms(JsonObject channel) {
        isVector = channel.getString("mechanism").endsWith("_vector");
        name = channel.getString("mechanism").replace("_vector", "").replace("sampled", "hybrid");
        given = channel.getObject("parameters");
        size = given.getLong("size");
        steps = given.getLong("steps");
        width = given.getLong("width");
        odds = given.getLong("odds");
    }

    List<Long> sample(Object input) {
        List<Long> inputs = Json.map(Values.items(input), each -> ((Number) each).longValue());
        if (name.equals("subset")) return subset(inputs);
        if (!isVector) return Arrays.asList(name.equals("sketch") ? sketch(inputs) : cell(inputs.get(0)));
        long length = given.getLong("length", size);
        List<Long> chosen = length < size ? Entropy.sample(size, length) : null;
        List<Long> cells = new ArrayList<>();
        for (long at = 0; at < size; at++) {
            if (chosen == null || chosen.contains(at)) cells.add(at * cells() + cell(inputs.get((int) at)));
        }
        return cells;
    }

    /** How many different cells one value, or one coordinate, can give. */
    long cells() {
        if (name.equals("rr")) return size;
        if (name.equals("projective")) return points(given.getLong("dimension"));
        if (name.equals("exponential") || name.equals("hybrid")) return steps + width + (name.equals("hybrid") ? 2 : 0);
        return (name.equals("gaussian") ? (FULL_SCALE + width - 1) / width : steps) + 2 * given.getLong("margin") + 1;
    }

    private long cell(long value) {
        if (name.equals("rr")) return response(value);
        if (name.equals("levels")) return response(value == NOTHING ? steps + 1 : grid(value, steps));
        if (name.equals("projective")) return projective(value, given.getLong("prime"), given.getLong("dimension"));
        if (name.equals("exponential")) return band(value, steps, width);
        if (!name.equals("hybrid")) return Math.min(Math.max(noisy(value, given.getLong("margin")), 0), cells() - 1);
        return Entropy.below(1 << 16) < given.getLong("band_share") ? 2 + band(value, steps, width) : band(value, 1, 1);
    }

    private long noisy(long value, long margin) {
        boolean isLaplace = !name.equals("gaussian");
        if (isLaplace) return grid(value, steps) - steps + Noise.laplace(steps + margin, given.getLong("decay"));
        return Math.floorDiv(value + Noise.gaussian(given.getLong("sigma")) + width / 2, width) + margin;
    }

    private long response(long value) {
        long draw = Entropy.below(size * EVEN_ODDS + odds - EVEN_ODDS);
        return draw < size * EVEN_ODDS ? draw / EVEN_ODDS : value;
    }

    private long band(long position, long steps, long width) {
        BigInteger uniform = product(steps + width, EVEN_ODDS);
        BigInteger draw = Entropy.below(uniform.add(product(width, odds - EVEN_ODDS)));
        if (draw.compareTo(uniform) < 0) return draw.longValue() / EVEN_ODDS;
        long offset = draw.subtract(uniform).mod(product(width)).longValue();
        return grid(position, steps) + offset;
    }

    private List<Long> subset(List<Long> inside) {
        long length = given.getLong("length");
        int items = inside.size();
        List<BigInteger> weights = new ArrayList<>();
        for (long held = 0; held <= Math.min(items, length); held++) {
            BigInteger subsets = choose(items, held).multiply(choose(size - items, length - held));
            weights.add(subsets.multiply(product(held > 0 ? odds : EVEN_ODDS)));
        }
        int held = Entropy.weighted(weights);
        List<Long> cells = Entropy.sample(size - items, length - held);
        for (long item : inside) cells.replaceAll(cell -> cell >= item ? cell + 1 : cell);
        cells.addAll(held == items ? inside : Json.map(Entropy.sample(items, held), at -> inside.get(at.intValue())));
        Collections.sort(cells);
        return cells;
    }

    private long projective(long value, long prime, long dimension) {
        BigInteger uniform = product(cells(), prime - 1, EVEN_ODDS);
        BigInteger draw = Entropy.below(uniform.add(product(points(dimension - 1), prime - 1, odds - EVEN_ODDS)));
        if (draw.compareTo(uniform) < 0) return draw.mod(product(cells())).longValue();
        int top = 0;
        while (points(top + 1L) <= value) top++;
        // Every digit is chosen but the one under the value's top digit, which settles the product.
        long free = 1 + draw.subtract(uniform).divide(product(odds - EVEN_ODDS)).longValue();
        long sum = 0;
        List<Long> digits = new ArrayList<>();
        for (long lower = value - points(top); digits.size() < dimension - 1; free /= prime, lower /= prime) {
            digits.add(free % prime);
            sum += (free % prime) * (lower % prime);
        }
        digits.add(top, Math.floorMod(-sum, prime));
        int last = digits.size() - 1;
        while (digits.get(last) == 0) last--;
        long scale = product(digits.get(last)).modInverse(product(prime)).longValue();
        long offset = 0;
        for (int at = last - 1; at >= 0; at--) offset = offset * prime + digits.get(at) * scale % prime;
        return points(last) + offset;
    }

    private long points(long digits) {
        return digits == 0 ? 0 : points(digits - 1) * given.getLong("prime") + 1;
    }

    private long sketch(List<Long> symbols) {
        JsonArray lengths = given.getArray("lengths");
        long prefixRows = lengths.size() * given.getLong("rows");
        boolean isWhole = Entropy.below(256) < given.getLong("whole_share");
        long row = isWhole ? prefixRows + Entropy.below(given.getLong("whole_rows")) : Entropy.below(prefixRows);
        int length = lengths.getInt((int) Math.min(row / given.getLong("rows"), lengths.size() - 1));
        long hash = 0;
        for (long symbol : symbols.subList(0, Math.min(length, symbols.size()))) hash = Bytes.mix(hash ^ symbol);
        Mechanisms oracle = new Mechanisms(given.getObject("oracle"));
        long slot = Long.remainderUnsigned(Bytes.mix(hash ^ ((row + 1) << 32)), oracle.cells());
        // One fixed slot for "nothing" would inflate the strings that share it.
        return row * oracle.cells() + oracle.cell(symbols.contains(NOTHING) ? Entropy.below(oracle.cells()) : slot);
    }

    private static long grid(long position, long steps) {
        return (position * steps + Entropy.below(FULL_SCALE)) / FULL_SCALE;
    }

    private static BigInteger choose(long from, long count) {
        return Entropy.orders(from, count).divide(Entropy.orders(count, count));
    }
}
