import deniable.Client;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Counts the lines of files, and reports whether that failed and how many there were. */
public class LineCount {
    public static void main(String[] files) throws IOException {
        String url = System.getProperty("url", "http://127.0.0.1:8470");
        try (Client telemetry = Client.builder(Files.readString(Path.of("manifest.json")), url)
                .labels(Map.of("version", "1.0"))
                .rehearsal(Boolean.getBoolean("rehearsal"))
                .build()) {
            for (String file : files) {
                try {
                    int lines = Files.readAllLines(Path.of(file)).size();
                    telemetry.record("lines", lines);
                    System.out.println(lines + " " + file);
                } catch (IOException error) {
                    telemetry.record("failed", true);
                    System.out.println("cannot read " + file);
                }
            }
        }
    }
}
