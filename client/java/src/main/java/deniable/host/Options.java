package deniable.host;

import deniable.DeniableException;
import deniable.core.Run;
import java.io.File;
import java.time.Clock;
import java.util.*;

/** What an app chose, and what its environment adds. {@link deniable.Client.Builder} explains each. */
public final class Options {
    public String manifest, url, gatewayKey;
    public File stateDir;
    public Clock clock;
    public long exitTimeoutMillis = 1500;
    public boolean countsAutomation, hasManualRuns, isStrict;
    public final Run run = new Run();
    public final Map<String, Object> labels = new LinkedHashMap<>();

    /** Each job under CI has a new ledger, and would count as a new device. */
    boolean isBlocked() {
        boolean isRobot = isSet("CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID");
        return isSet("DO_NOT_TRACK") || (isRobot && !(countsAutomation || isStrict || run.isRehearsal));
    }

    File folder() {
        if (stateDir != null) return stateDir.getAbsoluteFile();
        String system = System.getProperty("os.name", "");
        String chosen = System.getenv(system.startsWith("Windows") ? "LOCALAPPDATA" : "XDG_STATE_HOME");
        if (chosen != null && new File(chosen).isAbsolute()) return new File(chosen, "deniable");
        File home = new File(System.getProperty("user.home", ""));
        if (!home.isAbsolute()) throw new DeniableException("there is no home folder, as on Android; pass a stateDir");
        if (system.startsWith("Mac")) return new File(home, "Library/Application Support/deniable");
        return new File(home, system.startsWith("Windows") ? "AppData/Local/deniable" : ".local/state/deniable");
    }

    private static boolean isSet(String... variables) {
        for (String variable : variables) {
            String value = Objects.toString(System.getenv(variable), "").trim().toLowerCase(Locale.ROOT);
            if (!Arrays.asList("", "0", "false", "no", "off").contains(value)) return true;
        }
        return false;
    }
}
