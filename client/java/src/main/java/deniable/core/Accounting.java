package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.Arrays;
import java.util.List;

/** Whether a budget pays for some reports, which are counted by their cost. */
final class Accounting {
    /** Each float is pushed to the safe side by far more than its rounding error. */
    private static final double MARGIN = 1e-9;

    final JsonObject counts = new JsonObject();

    Accounting add(String cost, long count) {
        counts.put(cost, counts.getLong(cost) + count);
        return this;
    }

    /** Of entries in the ledger's `spent` or `drawn`. */
    static Accounting of(List<JsonArray> book) {
        Accounting all = new Accounting();
        for (JsonArray entry : book)
            entry.getObject(3).forEach((cost, count) -> all.add(cost, ((Number) count).longValue()));
        return all;
    }

    long reports() {
        return counts.keySet().stream().mapToLong(counts::getLong).sum();
    }

    boolean isAffordable(JsonObject budget) {
        Fraction epsilon = Fraction.parse(budget.getString("epsilon"));
        if (budget.get("renyi_order") == null)
            return !sum(0).exceeds(epsilon) && !sum(1).exceeds(Fraction.parse(budget.getString("delta")));
        return (isPure() && !sum(0).exceeds(epsilon)) || renyi(budget) <= epsilon.toDouble();
    }

    double spent(JsonObject budget) {
        if (budget.get("renyi_order") == null) return sum(0).toDouble();
        return isPure() ? Math.min(sum(0).toDouble(), renyi(budget)) : renyi(budget);
    }

    /** A Renyi filter vouches only for its whole budget, and never for a running total. */
    Fraction lifetimeShare(JsonObject budget) {
        Fraction whole = Fraction.parse(budget.getString("epsilon"));
        return isPure() && !sum(0).exceeds(whole) ? sum(0) : whole;
    }

    private boolean isPure() {
        return !sum(1).exceeds(Fraction.ZERO);
    }

    /** Of the epsilons for 0, and of the deltas for 1. */
    private Fraction sum(int part) {
        Fraction total = Fraction.ZERO;
        for (String cost : counts.keySet())
            total = total.plus(Fraction.parse(cost.split(" ", -1)[part]).times(counts.getLong(cost)));
        return total;
    }

    private double renyi(JsonObject budget) {
        double order = budget.getDouble("renyi_order");
        double total = 0;
        for (String cost : counts.keySet()) {
            double[] parts = Arrays.stream(cost.split(" ", -1))
                    .mapToDouble(part -> Fraction.parse(part).toDouble())
                    .toArray();
            double rebate = Math.log1p(Math.exp(-parts[0])) - Math.log1p(Math.exp((1 - 2 * order) * parts[0]));
            double ofPure = parts[1] > 0 ? Double.POSITIVE_INFINITY : parts[0] - rebate / (order - 1) + 1e-13;
            total += counts.getDouble(cost) * (parts.length > 2 ? order * parts[2] : ofPure);
        }
        double delta = Fraction.parse(budget.getString("delta")).toDouble();
        double conversion = Math.log1p(-1 / order) - Math.log(delta * order) / (order - 1);
        return Math.max(0, total * (1 + MARGIN) + conversion + MARGIN);
    }
}
