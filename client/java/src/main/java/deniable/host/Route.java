package deniable.host;

import com.grack.nanojson.JsonObject;
import deniable.DeniableException;
import deniable.core.*;
import deniable.upload.Reply;
import java.net.*;
import java.util.*;

/** Where batches go: straight to an aggregator, through a relay, or to a mixer. */
final class Route {
    private static final String MSGPACK = "application/msgpack", PATH = "/v1/reports";

    final String to; // the ledger files reports under it, since a batch that went two ways would link them
    private final String app, url;
    private final byte[] key;
    private final boolean isMixed, isRehearsal;

    Route(Manifest manifest, Options options) {
        app = manifest.app;
        isRehearsal = options.run.isRehearsal;
        isMixed = manifest.mixerLimit > 0 && !isRehearsal; // a rehearsal goes straight to `serve --dev`
        boolean isSealed = manifest.mixerLimit > 0 ? isMixed : options.gatewayKey != null;
        key = isSealed ? readKey(options.gatewayKey) : null;
        url = checked(String.valueOf(options.url).trim(), isSealed && !isMixed);
        to = (isMixed ? "mixed " : isSealed ? "sealed " : "") + url;
    }

    /** Each try is sealed afresh. */
    Reply post(JsonObject batch, Worker timer, Log log) {
        try {
            String path = isMixed ? "/v1/answers" : key == null ? PATH : "";
            Transport transport = new Transport(URI.create(url + path).toURL(), isRehearsal ? Proxy.NO_PROXY : null);
            if (key == null) return transport.post(MSGPACK, Wire.reports(app, batch), timer);
            Seals seals = new Seals(key);
            if (isMixed) return transport.post(MSGPACK, seals.answers(app, batch), timer);
            byte[] inner = BinaryHttp.request(PATH, MSGPACK, Wire.reports(app, batch));
            Reply outer = transport.post("message/ohttp-req", seals.request(inner), timer);
            if (outer.status == 200) return BinaryHttp.response(seals.openResponse(outer.body));
            boolean isUnknown = outer.content().getString("type", "").endsWith("#ohttp-key");
            if (isUnknown) throw new DeniableException("the gateway does not know this gatewayKey, so batches wait");
            outer.body = new byte[0]; // a relay's words end no batch
            return outer;
        } catch (NoClassDefFoundError error) {
            log.reportLater(new DeniableException("a gatewayKey needs org.bouncycastle:bcprov-jdk18on; batches wait"));
        } catch (Exception error) {
            // Being offline is no error, and neither is a reply that does not open.
            if (error instanceof DeniableException) log.reportLater(error);
        }
        return new Reply();
    }

    /** A key configuration of RFC 9458 section 3. It must offer X25519, HKDF-SHA256 and AES-128-GCM. */
    static byte[] readKey(String text) {
        try {
            byte[] config = Base64.getUrlDecoder().decode(String.valueOf(text).trim());
            if (Bytes.toHex(config).matches("..0020.{68}(.{8})*00010001(.{8})*")) return config;
        } catch (IllegalArgumentException error) {
            // It is not base64.
        }
        throw new DeniableException("a mixer or a relay needs the gatewayKey that `deniable keys new` prints");
    }

    /** No message quotes it, since it may hold a password. A relay's is used as it is. */
    private String checked(String text, boolean isRelay) {
        try {
            URI parts = new URI(text);
            boolean isHttp = Arrays.asList("http", "https").contains(parts.getScheme()) && parts.getHost() != null;
            boolean isPlain = parts.getUserInfo() == null && parts.getFragment() == null;
            if (!isHttp || !isPlain || (parts.getQuery() != null && !isRelay)) throw new URISyntaxException("", "");
            if (isRehearsal && !parts.getHost().matches("localhost|127(\\.\\d+){3}|\\[::1]")) {
                throw new DeniableException("a rehearsal ignores the budget, so it needs a loopback URL");
            }
        } catch (URISyntaxException error) {
            throw new DeniableException("the URL must look like https://example.com, with no user name or query");
        }
        return isRelay ? text : without(without(text, "/"), PATH);
    }

    private static String without(String text, String ending) {
        return text.endsWith(ending) ? text.substring(0, text.length() - ending.length()) : text;
    }
}
