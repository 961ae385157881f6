package deniable;

/** The epsilon that a device has spent, and has left. */
public final class BudgetStatus {
    public final double spent, lifetimeSpent;
    /** What this period still allows, within the lifetime cap. */
    public final double remaining;

    public BudgetStatus(double spent, double remaining, double lifetimeSpent) {
        this.spent = spent;
        this.remaining = remaining;
        this.lifetimeSpent = lifetimeSpent;
    }
}
