package deniable.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertFalse;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.Callable;

/** The files that every SDK is held to, and a way to script the random bytes. */
public final class Vectors {
    private Vectors() {}

    public static JsonObject read(String name) throws Exception {
        String path = System.getProperty(name, "../../tests/vectors/" + name + ".json");
        return JsonParser.object().from(new String(Files.readAllBytes(Paths.get(path)), UTF_8));
    }

    public static List<JsonObject> cases(JsonObject file, String key) {
        assertFalse(file.getArray(key).isEmpty());
        return Json.objects(file, key);
    }

    /** The work must use exactly these bytes. */
    @SuppressWarnings("serial")
    public static <T> T withBytes(String hex, Callable<T> work) throws Exception {
        ByteBuffer script = ByteBuffer.wrap(Bytes.fromHex(hex));
        Field source = Entropy.class.getDeclaredField("source");
        source.setAccessible(true);
        source.set(null, new SecureRandom() {
            @Override
            public void nextBytes(byte[] bytes) {
                script.get(bytes);
            }
        });
        try {
            T result = work.call();
            assertFalse("it drew too few bytes", script.hasRemaining());
            return result;
        } finally {
            source.set(null, new SecureRandom());
        }
    }
}
