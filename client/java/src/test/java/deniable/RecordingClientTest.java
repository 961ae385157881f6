package deniable;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import org.junit.Test;

public class RecordingClientTest {
    @Test
    public void itKeepsTrueValuesAndThrowsOnMistakes() throws Exception {
        RecordingClient client = new RecordingClient(
                new String(Files.readAllBytes(Paths.get("../../examples/web/manifest.json")), UTF_8));
        assertNull(client.collected("theme"));
        client.record("keystrokes", 1);
        client.record("keystrokes", 2L);
        assertEquals(Arrays.asList(1.0, 2.0), client.recorded("keystrokes"));
        assertEquals(3.0, client.collected("keystrokes"));
        assertThrows(DeniableException.class, () -> client.record("thmee", "dark"));
        assertFalse(assertThrows(DeniableException.class, () -> client.record("theme", "secret"))
                .getMessage()
                .contains("secret"));
        client.disable();
        assertEquals(0.0, client.collected("keystrokes"));
    }
}
