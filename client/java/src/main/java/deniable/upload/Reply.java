package deniable.upload;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Map;

/** A server's reply. Header names are in lower case. */
public final class Reply {
    public final int status;
    public final Map<String, String> headers;
    public final byte[] body;

    public Reply(int status, Map<String, String> headers, byte[] body) {
        this.status = status;
        this.headers = headers;
        this.body = body;
    }

    /** Empty unless the body is a JSON object. */
    public JsonObject content() {
        try {
            return JsonParser.object().from(new String(body, UTF_8));
        } catch (JsonParserException | StackOverflowError error) {
            return new JsonObject();
        }
    }

    /** In seconds. Zero or less if there is none. */
    double retryAfter(long now) {
        String text = headers.getOrDefault("retry-after", "").trim();
        try {
            return Double.parseDouble(text);
        } catch (NumberFormatException notSeconds) {
            long sent = date(headers.getOrDefault("date", ""), now);
            return (double) (date(text, sent) - sent);
        }
    }

    private static long date(String text, long fallback) {
        try {
            return Instant.from(DateTimeFormatter.RFC_1123_DATE_TIME.parse(text))
                    .getEpochSecond();
        } catch (DateTimeParseException error) {
            return fallback;
        }
    }
}
