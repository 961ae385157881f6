import deniable.Client;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Prints the milliseconds to start and to close, then the nanoseconds of a warm record. */
public class JavaSpeed {
    private static final int CALLS = 3_000_000;

    public static void main(String[] given) throws Exception {
        String manifest = Files.readString(Path.of(given[0]));
        long began = System.nanoTime();
        Client client = Client.builder(manifest, given[1])
                .stateDir(new File(given[2]))
                .labels(Map.of("platform", "linux", "version", "1.12.0"))
                .strict(true)
                .build();
        long built = System.nanoTime();
        double each = 0;
        for (int round = 0; round < Integer.parseInt(given[3]); round++) {
            long start = System.nanoTime();
            for (int call = 0; call < CALLS; call += 2) {
                client.record("theme", "dark");
                client.record("startup_seconds", 1.0);
            }
            each = (System.nanoTime() - start) / (double) CALLS;
        }
        long closing = System.nanoTime();
        client.close();
        System.out.println((built - began) / 1e6 + " " + (System.nanoTime() - closing) / 1e6 + " " + each);
    }
}
