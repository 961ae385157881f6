package deniable;

/** A mistake in how the SDK is used or set up. Its message never holds a recorded value. */
@SuppressWarnings("serial") // it is never stored
public final class DeniableException extends RuntimeException {
    public DeniableException(String message) {
        super(message);
    }
}
