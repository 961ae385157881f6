package deniable.ledger;

import com.grack.nanojson.*;
import deniable.DeniableException;
import deniable.core.*;
import java.io.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.zip.CRC32;

// One JSON state in one file per app, which all of a user's processes share. A transaction holds a lock on a file
// beside it, and replaces the ledger whole.
public final class Ledger {
    private static final int FORMAT = 2;
    private static final long WAIT_NANOS = 2_000_000_000L;

    private final File file;
    private volatile String inMemory;

    /** With no folder, as for a rehearsal, it lasts only as long as this object. */
    public Ledger(File folder, String app) {
        file = folder == null ? null : new File(folder, app + ".java-ledger");
    }

    /** The layout that every SDK has. The specification describes each key. */
    public static JsonObject newState() {
        JsonObject state = Json.object("secret", Bytes.toHex(Entropy.token(16)), "answer", null, "opt_outs", 0);
        for (String key : "runs asked mixed definitions".split(" ", -1)) state.put(key, new JsonObject());
        for (String key : "spent drawn draws open outbox history".split(" ", -1)) state.put(key, new JsonArray());
        return state;
    }

    public boolean exists() {
        return file == null || file.exists();
    }

    /** It needs no lock, since the file is never seen half written. */
    public JsonObject read() {
        if (!exists() || (file == null && inMemory == null)) return newState();
        try {
            String[] parts = (file == null ? inMemory : Bytes.toText(Files.readAllBytes(file.toPath()))).split(" ", 3);
            boolean isNewer = Integer.parseInt(parts[0]) > FORMAT;
            if (isNewer) throw new DeniableException(file + " was written by a newer Deniable; upgrade this one");
            if (parts[1].equals(checksum(parts[2]))) return JsonParser.object().from(parts[2]);
        } catch (IOException error) {
            throw new DeniableException(file + " cannot be used: " + error);
        } catch (NumberFormatException | IndexOutOfBoundsException | JsonParserException error) {
            // Starting again would renew the budget, and so could one changed digit.
        }
        throw new DeniableException(file + " is damaged, so nothing is collected; deleting it starts a new budget");
    }

    /** Holds the ledger alone, and gives the state once it has stored what the work changed. */
    public JsonObject transaction(Consumer<JsonObject> work) throws TimeoutException, InterruptedException {
        synchronized (Ledger.class) { // a file's lock belongs to the process, so its threads take turns
            if (file != null && file.getParentFile().mkdirs()) keepPrivate(file.getParentFile());
            try (FileChannel lock = file == null ? null : new FileOutputStream(file + ".lock", true).getChannel()) {
                for (long began = System.nanoTime(); lock != null && lock.tryLock() == null; Thread.sleep(5)) {
                    if (System.nanoTime() - began > WAIT_NANOS) throw new TimeoutException();
                }
                JsonObject state = read();
                String before = text(state);
                work.accept(state);
                String after = text(state);
                if (file == null) inMemory = after;
                else if (!after.equals(before)) write(after);
                return state;
            } catch (OverlappingFileLockException error) {
                throw new TimeoutException(); // another class loader's copy of this SDK holds it
            } catch (IOException error) {
                throw new DeniableException(file + " cannot be used: " + error);
            }
        }
    }

    /** Only the definitions in use are kept. */
    private static String text(JsonObject state) {
        Set<Object> used = new HashSet<>();
        for (JsonObject report : Json.objects(state, "open")) used.add(report.get("id"));
        List<JsonObject> batches = new ArrayList<>(Json.objects(state, "outbox"));
        batches.addAll(Json.objects(state, "history"));
        for (JsonObject batch : batches) for (JsonArray each : Json.arrays(batch, "reports")) used.add(each.get(1));
        state.getObject("definitions").keySet().retainAll(used);
        String json = JsonWriter.string(state);
        return FORMAT + " " + checksum(json) + " " + json;
    }

    private void write(String text) throws IOException {
        File draft = new File(file + ".new");
        try {
            try (FileOutputStream out = new FileOutputStream(draft)) {
                keepPrivate(draft);
                out.write(Bytes.of(text));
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

    private static String checksum(String json) {
        CRC32 sum = new CRC32();
        sum.update(Bytes.of(json));
        return Long.toHexString(sum.getValue());
    }
}
