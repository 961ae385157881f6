package deniable.core;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;

/** Who a client is, and the run that it is in. Its first step begins one. */
public final class Run implements Cloneable {
    public final String id = Bytes.toHex(Entropy.token(8));
    /** Where its reports go. */
    public String to;

    public boolean isOptIn;
    /** By DO_NOT_TRACK, or as a robot. */
    public boolean isBlocked;

    public boolean isRehearsal;
    /** The host's copy of the user's answer, or null. */
    public Boolean answer;

    public long start = Long.MAX_VALUE;
    public long stop = Long.MIN_VALUE;
    /** It makes contact only as it ends. */
    boolean isQuiet;

    /** A no from the ledger or from the host wins. Null if the user was never asked. */
    public Boolean answer(JsonObject state) {
        if (isBlocked || Boolean.FALSE.equals(answer)) return false;
        return state.get("answer") == null ? answer : (Boolean) state.get("answer");
    }

    public boolean hasConsent(JsonObject state) {
        return answer(state) == null ? !isOptIn : answer(state);
    }

    /** Stores the user's answer, which replaces the host's. */
    public void storeAnswer(JsonObject state, boolean isYes) {
        answer = null;
        Json.set(state, "answer", isYes, "opt_outs", state.getLong("opt_outs") + (isYes ? 0 : 1));
        eraseAfterNo(state);
    }

    void eraseAfterNo(JsonObject state) {
        if (Boolean.FALSE.equals(state.get("answer")) || Boolean.FALSE.equals(answer)) {
            Json.set(state, "open", new JsonArray(), "outbox", new JsonArray());
        }
    }

    /** The next step begins a run. */
    public void reset() {
        start = Long.MAX_VALUE;
        stop = Long.MIN_VALUE;
        isQuiet = false;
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
