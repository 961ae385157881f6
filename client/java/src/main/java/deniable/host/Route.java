package deniable.host;

import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import deniable.core.Manifest;
import deniable.core.Wire;
import deniable.upload.Reply;
import deniable.upload.Upload;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.util.Arrays;

/** Where batches go: straight to an aggregator, through a relay, or to a mixer. */
final class Route {
    private static final String MSGPACK = "application/msgpack";

    /** What the ledger files reports under. A batch that went two ways would link them. */
    final String to;

    private final String app;
    private final String url;
    private final GatewayKey key;
    private final boolean isRehearsal;

    Route(Manifest manifest, Options options) {
        app = manifest.app;
        isRehearsal = options.isRehearsal;
        boolean isMixed = manifest.mixer != null;
        key = options.gatewayKey == null || (isMixed && isRehearsal) ? null : new GatewayKey(options.gatewayKey);
        if (isMixed && key == null && !isRehearsal)
            throw new DeniableException("a schema with a mixer needs a gatewayKey to seal its answers to");
        url = checked(options.url, key != null && !isMixed);
        to = (key == null ? "" : isMixed ? Upload.MIXED : Upload.SEALED) + url;
    }

    /** Null if no reply came. Each try is sealed afresh. */
    Reply post(JsonObject batch, Worker timer, Log log) {
        try {
            Transport transport = new Transport(isRehearsal, timer);
            if (key == null) return transport.post(url + "/v1/reports", MSGPACK, Wire.reports(app, batch));
            Seals seals = new Seals(key);
            if (to.startsWith(Upload.MIXED))
                return transport.post(url + "/v1/answers", MSGPACK, seals.answers(app, batch));
            byte[] inner = BinaryHttp.request("/v1/reports", MSGPACK, Wire.reports(app, batch));
            Reply outer = transport.post(url, "message/ohttp-req", seals.request(inner));
            if (outer.status == 200) return BinaryHttp.response(seals.openResponse(outer.body));
            if (outer.content().getString("type", "").endsWith("#ohttp-key"))
                log.reportLater(new DeniableException("the gateway does not know this gatewayKey, so batches wait"));
            return new Reply(outer.status, outer.headers, new byte[0]); // a relay's words end no batch
        } catch (NoClassDefFoundError error) {
            log.reportLater(
                    new DeniableException("a gatewayKey needs org.bouncycastle:bcprov-jdk18on, so batches wait"));
        } catch (DeniableException error) {
            log.reportLater(error);
        } catch (IOException | GeneralSecurityException | RuntimeException error) {
            // Being offline is no error, and neither is a reply that does not open.
        }
        return null;
    }

    /** No message quotes it, since it may hold a password. A relay's is used as it is. */
    private String checked(String given, boolean isRelay) {
        try {
            String text = given == null ? "" : given.trim();
            URI parts = new URI(text);
            boolean isHttp = Arrays.asList("http", "https").contains(parts.getScheme()) && parts.getHost() != null;
            if (isHttp
                    && parts.getUserInfo() == null
                    && parts.getFragment() == null
                    && (isRelay || parts.getQuery() == null)) {
                if (isRehearsal && !parts.getHost().matches("localhost|127(\\.\\d+){3}|\\[::1]")) {
                    throw new DeniableException(
                            "a rehearsal ignores the budget, so it needs a loopback URL such as http://127.0.0.1:8470");
                }
                for (String ending : isRelay ? new String[0] : new String[] {"/", "/v1/reports"}) {
                    text = text.endsWith(ending) ? text.substring(0, text.length() - ending.length()) : text;
                }
                return text;
            }
        } catch (URISyntaxException error) {
            // Its message quotes the URL.
        }
        throw new DeniableException("the URL must look like https://telemetry.example.com, with no user name or query");
    }
}
