package deniable;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonWriter;
import deniable.core.Json;
import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** Lets tests/java call the SDK. Each line of input is [action, client, arguments...], in JSON. */
public final class Driver {
    private static final Map<String, Client> clients = new HashMap<>();
    private static volatile long now;

    private Driver() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            JsonObject reply;
            try {
                reply = Json.object("result", call(JsonParser.array().from(line)));
            } catch (DeniableException error) {
                reply = Json.object("error", error.getMessage());
            }
            System.out.println(JsonWriter.string(reply));
        }
    }

    private static Object call(JsonArray line) {
        Client client = clients.get(line.getString(1));
        switch (line.getString(0)) {
            case "at":
                now = line.getLong(1);
                break;
            case "start":
                clients.put(line.getString(1), start(line.getString(2), line.getObject(3)));
                break;
            case "record":
                client.record(line.getString(2), line.get(3));
                break;
            case "labels":
                client.setLabels(line.getObject(2));
                break;
            case "startRun":
                client.startRun();
                break;
            case "endRun":
                client.endRun();
                break;
            case "close":
                client.close();
                break;
            case "flush":
                return client.flush(Duration.ofSeconds(60));
            case "enable":
                return client.enable();
            case "disable":
                return client.disable();
            case "enabled":
                return client.enabled();
            case "spent":
                return client.budget().spent;
            case "pending":
                return client.pending().stream().map(report -> report.summary).toArray();
            case "history":
                return client.history().stream().map(report -> report.summary).toArray();
            default:
                throw new IllegalArgumentException(line.getString(0));
        }
        return null;
    }

    private static Client start(String manifest, JsonObject options) {
        return Client.builder(manifest, options.getString("url"))
                .stateDir(new File(options.getString("stateDir")))
                .labels(options.getObject("labels", new JsonObject()))
                .optIn("opt-in".equals(options.get("consent")))
                .answer((Boolean) options.get("answer"))
                .strict(options.getBoolean("strict", true))
                .exitTimeout(Duration.ofMillis(options.getLong("exitMillis", 60_000)))
                .gatewayKey(options.getString("gatewayKey"))
                .rehearsal(options.getBoolean("rehearsal"))
                .manualRuns(options.getBoolean("manualRuns"))
                .clock(new MovingClock())
                .build();
    }

    private static final class MovingClock extends Clock {
        @Override
        public Instant instant() {
            return Instant.ofEpochSecond(now);
        }

        @Override
        public java.time.ZoneId getZone() {
            return java.time.ZoneOffset.UTC;
        }

        @Override
        public Clock withZone(java.time.ZoneId zone) {
            return this;
        }
    }
}
