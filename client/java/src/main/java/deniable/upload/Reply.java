package deniable.upload;

import com.grack.nanojson.*;
import deniable.core.Bytes;
import java.time.format.*;
import java.time.temporal.ChronoField;
import java.util.*;

/** A server's reply. Header names are in lower case. */
public final class Reply {
    public int status; // 0 if there was no reply
    public byte[] body = new byte[0];
    public final Map<String, String> headers = new HashMap<>();

    /** Empty unless the body is a JSON object. */
    public JsonObject content() {
        try {
            return JsonParser.object().from(Bytes.toText(body));
        } catch (JsonParserException | StackOverflowError error) {
            return new JsonObject();
        }
    }

    /** In seconds. Zero or less if there is none. */
    double retryAfter(long now) {
        String text = Objects.toString(headers.get("retry-after"), "").trim();
        long sent = date(Objects.toString(headers.get("date"), ""), now);
        return text.matches("\\d+(\\.\\d+)?") ? Double.parseDouble(text) : (double) (date(text, sent) - sent);
    }

    private static long date(String text, long fallback) {
        try {
            return DateTimeFormatter.RFC_1123_DATE_TIME.parse(text).getLong(ChronoField.INSTANT_SECONDS);
        } catch (DateTimeParseException error) {
            return fallback;
        }
    }
}
