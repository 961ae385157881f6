package deniable.host;

import deniable.DeniableException;
import java.io.File;
import java.time.Clock;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** What an app chose. {@link deniable.Client.Builder} explains each. */
public final class Options {
    public String manifest;
    public String url;
    public String gatewayKey;
    public File stateDir;
    public Boolean answer;
    public Clock clock;
    public long exitTimeoutMillis = 1500;
    public boolean isOptIn;
    public boolean isStrict;
    public boolean isRehearsal;
    public boolean countsAutomation;
    public boolean hasManualRuns;
    public final Map<String, Object> labels = new LinkedHashMap<>();

    /** Each job under CI has a new ledger, and would count as a new device. */
    boolean isBlocked() {
        boolean isRobot = false;
        for (String name : new String[] {"CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID"}) {
            isRobot |= isSet(name);
        }
        return isSet("DO_NOT_TRACK") || (isRobot && !(countsAutomation || isStrict || isRehearsal));
    }

    File folder() {
        if (stateDir != null) return stateDir.getAbsoluteFile();
        String system = System.getProperty("os.name", "");
        boolean isWindows = system.startsWith("Windows");
        String usual = isWindows
                ? "/AppData/Local"
                : system.startsWith("Mac") ? "/Library/Application Support" : "/.local/state";
        String chosen = System.getenv(isWindows ? "LOCALAPPDATA" : "XDG_STATE_HOME");
        String home = System.getProperty("user.home", "");
        if (chosen != null && new File(chosen).isAbsolute()) return new File(chosen, "deniable");
        if (!new File(home).isAbsolute()) {
            throw new DeniableException("there is no home folder, as on Android; pass a stateDir");
        }
        return new File(home + usual, "deniable");
    }

    private static boolean isSet(String variable) {
        String value = System.getenv(variable);
        return value != null
                && !Arrays.asList("", "0", "false", "no", "off")
                        .contains(value.trim().toLowerCase(Locale.ROOT));
    }
}
