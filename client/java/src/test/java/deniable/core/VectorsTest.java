package deniable.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonWriter;
import deniable.DeniableException;
import deniable.ledger.Ledger;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeSet;
import org.junit.Test;

public class VectorsTest {
    private static Object revived(Object value) {
        if (value instanceof JsonObject && ((JsonObject) value).has("number"))
            return Double.valueOf(((JsonObject) value).getString("number"));
        if (value instanceof List) Json.<List<Object>>cast(value).replaceAll(VectorsTest::revived);
        return value;
    }

    private static JsonObject named(JsonObject file, String list, String name) {
        JsonObject entry = Json.objects(file, list).stream()
                .filter(each -> name.equals(each.get("name")))
                .findAny()
                .get();
        entry.putIfAbsent("scope", "window");
        return entry.getString("type").equals("presence")
                ? Json.set(entry, "max_age", entry.getObject("keys").get("max_age"))
                : entry;
    }

    private static void checkCells(JsonObject entry, JsonObject each, boolean nullIsNothing) throws Exception {
        Metric metric = new Metric(entry);
        Object value = revived(each.get("value"));
        Object cells = Vectors.withBytes(each.getString("random"), () -> {
            try {
                return metric.randomize(value == null && nullIsNothing ? null : metric.encoding.clean(value));
            } catch (DeniableException unusable) {
                return null;
            }
        });
        assertEquals(each.toString(), String.valueOf(each.get("cells")), String.valueOf(cells));
    }

    @Test
    public void cells() throws Exception {
        for (String name : new String[] {"cells", "cells-2"}) {
            JsonObject file = Vectors.read(name);
            for (JsonObject each : Vectors.cases(file, "cases")) {
                JsonObject entry = named(file, "definitions", each.getString("definition"));
                if (!entry.has("max_age")) checkCells(entry, each, false);
            }
        }
    }

    @Test
    public void cellsOfFormat3() throws Exception {
        JsonObject file = Vectors.read("cells-3");
        for (JsonObject each : Vectors.cases(file, "cases")) {
            JsonObject entry = named(file, "metrics", each.getString("metric"));
            checkCells(entry, each, true);
            if (each.get("cells") != null)
                assertEquals(each.get("summary"), Summary.of(entry, Json.cast(each.get("cells"))));
        }
    }

    @Test
    public void ages() throws Exception {
        JsonObject file = Vectors.read("cells-2");
        for (JsonObject each : Vectors.cases(file, "ages")) {
            Entry entry = new Entry(named(file, "definitions", each.getString("definition")));
            assertEquals(
                    each.getArray("cells").getLong(0),
                    entry.ageCell(each.get("age") == null ? null : each.getLong("age")));
        }
    }

    @Test
    public void summaries() throws Exception {
        for (JsonObject each : Vectors.cases(Vectors.read("summaries"), "cases")) {
            JsonObject file = JsonParser.object()
                    .from(new String(
                            Files.readAllBytes(Paths.get("../../tests/vectors", each.getString("file"))), UTF_8));
            assertEquals(
                    each.get("summary"),
                    Summary.of(named(file, "definitions", each.getString("definition")), Json.cast(each.get("cells"))));
        }
    }

    @Test
    public void patterns() throws Exception {
        for (JsonObject each : Vectors.cases(Vectors.read("patterns"), "cases")) {
            assertEquals(each.toString(), each.get("allowed"), LabelRule.allows(each, each.getString("value")));
        }
    }

    @Test
    public void batches() throws Exception {
        for (JsonObject each : Vectors.cases(Vectors.read("batches"), "cases")) {
            JsonObject labels = new JsonObject();
            Json.arrays(each, "labels").forEach(pair -> labels.put(pair.getString(0), pair.get(1)));
            Json.set(each, "labels", labels, "start", each.get("window"));
            assertEquals(each.get("bytes"), Bytes.toHex(Wire.reports(each.getString("app"), each)));
        }
    }

    @Test
    public void draws() throws Exception {
        JsonObject file = Vectors.read("draws");
        for (JsonObject each : Vectors.cases(file, "cases")) {
            Manifest manifest =
                    Manifest.parse(JsonWriter.string(file.getArray("manifests").get(each.getInt("manifest"))));
            String secret = each.getString("secret");
            long window = Windows.start(manifest.window, each.getLong("moment"));
            List<Object> drawn = new ArrayList<>();
            for (long start : new TreeSet<>(Draws.windows(manifest, secret, window))) {
                drawn.add(Arrays.asList(
                        start, Draws.metrics(manifest, secret, start).get(0).name));
            }
            assertEquals(each.get("drawn").toString(), drawn.toString());
            assertEquals(
                    each.get("turn").toString(),
                    Arrays.asList(window, Draws.moment(manifest, secret, window), Draws.ticket(secret, window))
                            .toString());
        }
    }

    @Test
    public void budget() throws Exception {
        JsonObject file = Vectors.read("budget");
        for (JsonObject each : Vectors.cases(file, "cases")) {
            JsonObject state = Ledger.newState();
            for (JsonArray step : Json.arrays(each, "steps")) {
                Manifest manifest = Manifest.parse(
                        JsonWriter.string(file.getArray("manifests").get(step.getInt(0))));
                Metric metric = manifest.metrics.get(step.getString(1));
                long window = step.getLong(2);
                Budget budget = new Budget(manifest, state, window);
                boolean isDrawn = Draws.metrics(manifest, each.getString("secret"), window)
                        .contains(metric);
                boolean isPaid = isDrawn && !Budget.wasAsked(state, metric, window) && budget.pay(metric);
                if (isPaid) Budget.noteAsked(state, metric.name, window, Windows.end(metric.window, window));
                assertEquals(
                        step.subList(3, 5),
                        Arrays.asList(isPaid, budget.lifetime().toString()));
            }
        }
    }

    @Test
    public void chargesUnderAMixer() throws Exception {
        for (JsonObject each : Vectors.cases(Vectors.read("mixer"), "charges")) {
            JsonObject paid = new JsonObject();
            Json.arrays(each, "charged").forEach(pair -> paid.put(pair.get(0).toString(), pair.get(1)));
            JsonArray window = each.getArray("window");
            assertEquals(
                    each.get("paid"), Budget.payMixer(paid, window, each.getLong("charge"), each.getLong("limit")));
        }
    }
}
