package deniable.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import com.grack.nanojson.JsonWriter;
import deniable.DeniableException;
import deniable.core.Bytes;
import deniable.core.Entropy;
import deniable.core.Json;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;

/**
 * One JSON state in one file per app, which all of a user's processes share. A transaction holds a
 * lock on a file beside it, and replaces the ledger whole.
 */
public final class Ledger {
    private static final int FORMAT = 2;
    private static final long WAIT_NANOS = 2_000_000_000L;
    /** A file's lock belongs to the process, so its threads take turns by this one. */
    private static final Object THREADS = new Object();

    /** Another process holds it. */
    public static final class Busy extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private final File file;
    private volatile String inMemory;

    /** With no folder, as for a rehearsal, it lasts only as long as this object. */
    public Ledger(File folder, String app) {
        file = folder == null ? null : new File(folder, app + ".java-ledger");
    }

    /** The layout that every SDK has. The specification describes each key. */
    public static JsonObject newState() {
        JsonObject state =
                Json.object("secret", Bytes.toHex(Entropy.token(16)), "answer", null, "opt_outs", 0, "first_run", null);
        for (String key : new String[] {"runs", "asked", "mixed", "definitions"}) {
            state.put(key, new JsonObject());
        }
        for (String key : new String[] {"spent", "drawn", "draws", "open", "outbox", "history"}) {
            state.put(key, new JsonArray());
        }
        return state;
    }

    /** It needs no lock, since the file is never seen half written. */
    public JsonObject read() {
        try {
            return parse(stored());
        } catch (IOException error) {
            throw unusable(error);
        }
    }

    public boolean exists() {
        return file == null || file.exists();
    }

    /** Holds the ledger alone, and stores what the work changed unless it throws. */
    public <T> T transaction(Function<JsonObject, T> work) {
        synchronized (THREADS) {
            try (FileChannel lock = file == null ? null : lock()) {
                String before = stored();
                JsonObject state = parse(before);
                T result = work.apply(state);
                String after = text(state);
                if (!after.equals(before)) write(after);
                return result;
            } catch (IOException error) {
                throw unusable(error);
            }
        }
    }

    private FileChannel lock() throws IOException {
        if (!file.getParentFile().isDirectory()) {
            Files.createDirectories(file.getParentFile().toPath());
            keepPrivate(file.getParentFile());
        }
        FileChannel channel =
                FileChannel.open(Paths.get(file + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        boolean isHeld = false;
        try {
            long began = System.nanoTime();
            while (channel.tryLock() == null) {
                if (System.nanoTime() - began > WAIT_NANOS) throw new Busy();
                Thread.sleep(1 + Entropy.below(20));
            }
            isHeld = true;
            return channel;
        } catch (InterruptedException | OverlappingFileLockException error) {
            throw new Busy(); // the second comes from another class loader's copy of this SDK
        } finally {
            if (!isHeld) channel.close();
        }
    }

    private String stored() throws IOException {
        return file == null || !file.exists() ? inMemory : new String(Files.readAllBytes(file.toPath()), UTF_8);
    }

    /** Starting again after damage would renew the budget, and so could one changed digit. */
    private JsonObject parse(String text) {
        if (text == null) return newState();
        String[] parts = text.split(" ", 3);
        try {
            if (Integer.parseInt(parts[0]) > FORMAT) {
                throw new DeniableException(file + " was written by a newer Deniable; upgrade this one");
            }
            if (parts.length == 3 && parts[1].equals(digest(parts[2])))
                return JsonParser.object().from(parts[2]);
        } catch (NumberFormatException | JsonParserException error) {
            // It is damaged.
        }
        throw new DeniableException(file + " is damaged, so nothing is collected; deleting it starts a new budget");
    }

    /** Only the definitions in use are kept. */
    private static String text(JsonObject state) {
        Set<String> used = new HashSet<>();
        Json.objects(state, "open").forEach(report -> used.add(report.getString("id")));
        for (String list : new String[] {"outbox", "history"}) {
            for (JsonObject batch : Json.objects(state, list))
                Json.arrays(batch, "reports").forEach(report -> used.add(report.getString(1)));
        }
        state.getObject("definitions").keySet().retainAll(used);
        String json = JsonWriter.string(state);
        return FORMAT + " " + digest(json) + " " + json;
    }

    private void write(String text) throws IOException {
        if (file == null) {
            inMemory = text;
            return;
        }
        File draft = new File(file + ".new");
        try {
            try (FileOutputStream out = new FileOutputStream(draft)) {
                keepPrivate(draft);
                out.write(text.getBytes(UTF_8));
                out.getFD().sync();
            }
            Files.move(draft.toPath(), file.toPath(), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft.toPath());
        }
        try (FileChannel folder = FileChannel.open(file.getParentFile().toPath())) {
            folder.force(true); // so that a charge outlasts a power cut
        } catch (IOException error) {
            // Windows cannot open a folder.
        }
    }

    private static void keepPrivate(File path) {
        if (path.setReadable(false, false)) path.setReadable(true, true);
    }

    private static String digest(String json) {
        return Bytes.toHex(Bytes.sha256(json.getBytes(UTF_8)));
    }

    private DeniableException unusable(IOException error) {
        return new DeniableException(file + " cannot be used: " + error);
    }
}
