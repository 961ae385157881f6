package deniable.core;

import com.grack.nanojson.JsonObject;

/** Who a client is, and the run that it is in. A step begins one if there is none. */
public final class Run implements Cloneable {
    public String to; // where its reports go
    public Boolean answer; // the host's copy of the user's answer, or null
    public boolean isBlocked; // by DO_NOT_TRACK, or as a robot
    public boolean isOptIn, isRehearsal;
    public long stop; // 0 between runs
    long start;
    String id = ""; // empty until it has a report, so that an idle run loads no source of randomness
    boolean isQuiet; // it makes contact only as it ends

    /** A no from the ledger or from the host wins. Null if the user was never asked. */
    public Boolean answer(JsonObject state) {
        if (isBlocked || Boolean.FALSE.equals(answer)) return false;
        return state.get("answer") == null ? answer : (Boolean) state.get("answer");
    }

    public boolean hasConsent(JsonObject state) {
        return answer(state) == null ? !isOptIn : answer(state);
    }

    /** A step changes a copy, which the host keeps only once the ledger is stored. */
    public Run copy() {
        try {
            return (Run) clone();
        } catch (CloneNotSupportedException error) {
            throw new IllegalStateException(error);
        }
    }
}
