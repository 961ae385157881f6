package deniable.core;

import com.grack.nanojson.JsonObject;
import java.util.*;

/** Whether a budget pays for some reports, which are counted by their cost. */
final class Accounting {
    private static final double MARGIN = 1e-9; // pushes each float to the safe side, far past its rounding error

    final JsonObject counts = new JsonObject();
    private final Manifest budget;
    private Fraction epsilon = Fraction.ZERO, delta = Fraction.ZERO;
    private long reports;

    Accounting(Manifest budget) {
        this.budget = budget;
    }

    Accounting add(String cost, long count) {
        counts.put(cost, counts.getLong(cost) + count);
        epsilon = epsilon.plus(parts(cost).get(0), count);
        delta = delta.plus(parts(cost).get(1), count);
        reports += count;
        return this;
    }

    boolean isAffordable() {
        if (budget.draws > 0 && reports > budget.draws) return false;
        if (budget.renyiOrder == 0) return !epsilon.exceeds(budget.epsilon) && !delta.exceeds(budget.delta);
        return fitsByItsSum() || renyi() <= budget.epsilon.toDouble();
    }

    double spent() {
        if (budget.renyiOrder == 0) return epsilon.toDouble();
        return delta.exceeds(Fraction.ZERO) ? renyi() : Math.min(epsilon.toDouble(), renyi());
    }

    /** What it adds to what was paid. A Renyi filter vouches only for its whole budget, never for a running total. */
    Fraction lifetimeShare(Fraction paid) {
        Fraction whole = fitsByItsSum() ? epsilon : budget.epsilon;
        return whole.exceeds(paid) ? whole.plus(paid, -1) : Fraction.ZERO;
    }

    private boolean fitsByItsSum() {
        return !delta.exceeds(Fraction.ZERO) && !epsilon.exceeds(budget.epsilon);
    }

    private double renyi() {
        double order = budget.renyiOrder;
        double total = 0;
        for (String cost : counts.keySet()) {
            List<Double> parts = Json.map(parts(cost), Fraction::toDouble);
            double own = parts.get(0);
            double rebate = Math.log1p(Math.exp(-own)) - Math.log1p(Math.exp((1 - 2 * order) * own));
            double ofPure = parts.get(1) > 0 ? Double.POSITIVE_INFINITY : own - rebate / (order - 1) + 1e-13;
            total += counts.getDouble(cost) * (parts.size() > 2 ? order * parts.get(2) : ofPure);
        }
        double conversion = Math.log1p(-1 / order) - Math.log(budget.delta.toDouble() * order) / (order - 1);
        return Math.max(0, total * (1 + MARGIN) + conversion + MARGIN);
    }

    private static List<Fraction> parts(String cost) {
        return Json.map(Arrays.asList(cost.split(" ", -1)), Fraction::parse);
    }
}
