package deniable;

/** The epsilon that a device has spent, and has left. */
public final class BudgetStatus {

    private final double spent;
    private final double remaining;
    private final double lifetimeSpent;

    public BudgetStatus(double spent, double remaining, double lifetimeSpent) {
        this.spent = spent;
        this.remaining = remaining;
        this.lifetimeSpent = lifetimeSpent;
    }

    public double getSpent() {
        return spent;
    }

    /** What this period still allows, within the lifetime cap. */
    public double getRemaining() {
        return remaining;
    }

    public double getLifetimeSpent() {
        return lifetimeSpent;
    }
}
