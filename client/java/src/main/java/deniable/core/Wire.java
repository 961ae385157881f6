package deniable.core;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The batches that a device sends, in msgpack's shortest forms. */
public final class Wire {
    private Wire() {}

    /** Labels and reports go in name order, so the bytes do not tell the order of recording. */
    public static byte[] reports(String app, JsonObject batch) {
        Map<String, Object> reports = new TreeMap<>();
        for (JsonArray each : Json.arrays(batch, "reports")) {
            reports.put(each.getString(0), Arrays.asList(each.get(0), Bytes.fromHex(each.getString(1)), each.get(2)));
        }
        return batch(app, batch, batch.get("labels"), "reports", reports.values());
    }

    public static byte[] batch(String app, JsonObject batch, Object labels, String listed, Collection<Object> items) {
        JsonObject head = Json.object("v", 1, "app", app, "id", Bytes.fromHex(batch.getString("id")));
        return pack(Json.set(
                head, "window", batch.get("start"), "labels", new TreeMap<>(Json.labels(labels)), listed, items));
    }

    public static byte[] pack(Object node) {
        if (node instanceof Number) {
            long number = ((Number) node).longValue();
            return number < 0
                    ? head(0xD3, number, 8)
                    : number < 128 ? head((int) number, 0, 0) : sized(0xCC, 1, number);
        } else if (node instanceof String) {
            byte[] text = ((String) node).getBytes(UTF_8);
            return Bytes.join(text.length < 32 ? head(0xA0 + text.length, 0, 0) : sized(0xD9, 1, text.length), text);
        } else if (node instanceof byte[]) {
            return Bytes.join(sized(0xC4, 1, ((byte[]) node).length), (byte[]) node);
        }
        List<byte[]> parts = new ArrayList<>();
        if (node instanceof Map) {
            Map<?, ?> map = (Map<?, ?>) node;
            parts.add(map.size() < 16 ? head(0x80 + map.size(), 0, 0) : sized(0xDE, 2, map.size()));
            map.forEach((key, value) -> Collections.addAll(parts, pack(key), pack(value)));
        } else {
            Collection<?> items = (Collection<?>) node;
            parts.add(items.size() < 16 ? head(0x90 + items.size(), 0, 0) : sized(0xDC, 2, items.size()));
            items.forEach(item -> parts.add(pack(item)));
        }
        return Bytes.join(parts.toArray(new byte[0][]));
    }

    /** Each next tag of a family takes twice as many bytes. */
    private static byte[] sized(int tag, int bytes, long number) {
        return bytes == 8 || number < 1L << (8 * bytes) ? head(tag, number, bytes) : sized(tag + 1, 2 * bytes, number);
    }

    private static byte[] head(int tag, long number, int bytes) {
        return Bytes.join(
                new byte[] {(byte) tag},
                Arrays.copyOfRange(ByteBuffer.allocate(8).putLong(number).array(), 8 - bytes, 8));
    }
}
