package deniable.core;

import com.grack.nanojson.*;
import java.util.*;

/** The batches that a device sends, in msgpack's shortest forms. */
public final class Wire {
    /** Labels and reports go in name order, so the bytes do not tell the order of recording. */
    public static byte[] reports(String app, JsonObject batch) {
        Map<String, Object> reports = new TreeMap<>();
        for (JsonArray each : Json.arrays(batch, "reports")) {
            reports.put(each.getString(0), Arrays.asList(each.get(0), Bytes.fromHex(each.getString(1)), each.get(2)));
        }
        return pack(Json.set(head(app, batch), "reports", reports.values()));
    }

    public static JsonObject head(String app, JsonObject batch) {
        JsonObject head = Json.object("v", 1, "app", app, "id", Bytes.fromHex(batch.getString("id")));
        return Json.set(head, "window", batch.get("start"), "labels", new TreeMap<>(batch.getObject("labels")));
    }

    public static byte[] pack(Object node) {
        if (node instanceof Number) return sized(((Number) node).longValue(), 0, 128, 0xCC, 1);
        if (node instanceof byte[]) return Bytes.join(sized(((byte[]) node).length, 0, 0, 0xC4, 1), (byte[]) node);
        if (node instanceof String) {
            byte[] text = Bytes.of((String) node);
            return Bytes.join(sized(text.length, 0xA0, 32, 0xD9, 1), text);
        }
        List<byte[]> parts = new ArrayList<>();
        if (node instanceof Map) {
            parts.add(sized(((Map<?, ?>) node).size(), 0x80, 16, 0xDE, 2));
            ((Map<?, ?>) node).forEach((key, value) -> Collections.addAll(parts, pack(key), pack(value)));
        } else {
            parts.add(sized(((Collection<?>) node).size(), 0x90, 16, 0xDC, 2));
            for (Object item : (Collection<?>) node) parts.add(pack(item));
        }
        return Bytes.join(parts.toArray(new byte[0][]));
    }

    /** A small size is added to {@code smallTag}. Others follow a tag, whose successors double the width. */
    private static byte[] sized(long size, int smallTag, int small, int tag, int width) {
        if (size < small) return Bytes.of(smallTag + size, 1);
        if (width < 8 && size >= 1L << (8 * width)) return sized(size, smallTag, small, tag + 1, 2 * width);
        return Bytes.join(Bytes.of(tag, 1), Bytes.of(size, width));
    }
}
