package deniable.host;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import deniable.DeniableException;
import deniable.upload.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.CookieHandler;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;

/** One HTTP request. It follows no redirect, and keeps no connection or TLS session. */
final class Transport {
    private static final int TIMEOUT_MILLIS = 10_000;
    private static final int MOST_REPLY_BYTES = 1 << 17;

    private final boolean shunsProxies;
    private final Worker timer;

    Transport(boolean shunsProxies, Worker timer) {
        this.shunsProxies = shunsProxies;
        this.timer = timer;
    }

    Reply post(String address, String contentType, byte[] body) throws IOException, GeneralSecurityException {
        HttpURLConnection connection = open(URI.create(address));
        connection.setRequestProperty("Content-Type", contentType);
        connection.setFixedLengthStreamingMode(body.length);
        long deadline = System.nanoTime() + MILLISECONDS.toNanos(TIMEOUT_MILLIS);
        // A socket's timeout restarts with every byte, so alone it lets a server drip for ever.
        Future<?> watchdog = timer.after(TIMEOUT_MILLIS, () -> {
            connection.disconnect();
            return null;
        });
        try {
            try (OutputStream out = connection.getOutputStream()) {
                out.write(body);
            }
            int status = connection.getResponseCode();
            watchdog.cancel(false);
            Map<String, String> headers = new HashMap<>();
            for (String name : new String[] {"retry-after", "date"}) {
                headers.put(name, Objects.toString(connection.getHeaderField(name), ""));
            }
            return new Reply(
                    status,
                    headers,
                    read(status < 400 ? connection.getInputStream() : connection.getErrorStream(), deadline));
        } catch (SSLException error) {
            if (error.getCause() instanceof CertificateException) {
                throw new DeniableException("the certificate of " + address + " cannot be verified, so batches wait: "
                        + error.getMessage());
            }
            throw error;
        } finally {
            watchdog.cancel(false);
            connection.disconnect();
        }
    }

    private HttpURLConnection open(URI address) throws IOException, GeneralSecurityException {
        CookieHandler cookies = CookieHandler.getDefault();
        // No connection can opt out of the app's cookies, and one would name the device.
        if (cookies != null
                && cookies.get(address, Collections.emptyMap()).values().stream()
                        .anyMatch(each -> !each.isEmpty())) {
            throw new DeniableException("the app's CookieHandler has a cookie for " + address + ", so batches wait");
        }
        URL url = address.toURL();
        HttpURLConnection connection =
                (HttpURLConnection) (shunsProxies ? url.openConnection(Proxy.NO_PROXY) : url.openConnection());
        if (connection instanceof HttpsURLConnection) {
            SSLContext fresh = SSLContext.getInstance("TLS");
            fresh.init(null, null, null);
            ((HttpsURLConnection) connection).setSSLSocketFactory(fresh.getSocketFactory());
        }
        connection.setDoOutput(true);
        connection.setUseCaches(false);
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout(TIMEOUT_MILLIS);
        connection.setReadTimeout(TIMEOUT_MILLIS);
        // No version, model or language: those would help to tell devices apart.
        connection.setRequestProperty("User-Agent", "deniable");
        connection.setRequestProperty("Accept", "*/*");
        connection.setRequestProperty("Connection", "close");
        return connection;
    }

    private static byte[] read(InputStream stream, long deadline) throws IOException {
        byte[] body = new byte[MOST_REPLY_BYTES];
        int size = 0;
        for (int count = 0;
                stream != null && count >= 0 && size < body.length && System.nanoTime() - deadline < 0;
                size += Math.max(count, 0)) {
            count = stream.read(body, size, body.length - size);
        }
        return Arrays.copyOf(body, size);
    }
}
