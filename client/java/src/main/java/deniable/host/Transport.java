package deniable.host;

import deniable.DeniableException;
import deniable.upload.Reply;
import java.io.*;
import java.net.*;
import java.security.cert.CertificateException;
import java.util.*;
import java.util.concurrent.*;
import javax.net.ssl.*;

/** One HTTP request. It follows no redirect, and keeps no connection or TLS session. */
final class Transport {
    private static final int TIMEOUT_MILLIS = 10_000, MOST_REPLY_BYTES = 1 << 17;

    private final HttpURLConnection connection;

    /** With a null proxy, the system chooses. */
    Transport(URL url, Proxy proxy) throws Exception {
        CookieHandler jar = CookieHandler.getDefault();
        // No connection can opt out of the app's cookies, and one would name the device.
        Map<String, List<String>> cookies = jar == null ? new HashMap<>() : jar.get(url.toURI(), new HashMap<>());
        if (!cookies.values().stream().allMatch(List::isEmpty)) {
            throw new DeniableException("the app's CookieHandler has a cookie for " + url + ", so batches wait");
        }
        connection = (HttpURLConnection) (proxy == null ? url.openConnection() : url.openConnection(proxy));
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
    }

    Reply post(String contentType, byte[] body, Worker timer) throws IOException {
        connection.setRequestProperty("Content-Type", contentType);
        connection.setFixedLengthStreamingMode(body.length);
        // A socket's timeout restarts with every byte, so alone it lets a server drip for ever.
        ScheduledFuture<?> watchdog = timer.schedule(connection::disconnect, TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
        try {
            try (OutputStream out = connection.getOutputStream()) {
                out.write(body);
            }
            Reply reply = new Reply();
            reply.status = connection.getResponseCode();
            watchdog.cancel(false); // from here on, disconnecting would wait for the read
            reply.headers.put("retry-after", connection.getHeaderField("retry-after"));
            reply.headers.put("date", connection.getHeaderField("date"));
            InputStream stream = reply.status < 400 ? connection.getInputStream() : connection.getErrorStream();
            ByteArrayOutputStream content = new ByteArrayOutputStream();
            for (int next; stream != null && (next = stream.read()) >= 0; content.write(next)) {
                if (content.size() == MOST_REPLY_BYTES || watchdog.getDelay(TimeUnit.MILLISECONDS) <= 0) break;
            }
            reply.body = content.toByteArray();
            return reply;
        } catch (SSLException error) {
            if (!(error.getCause() instanceof CertificateException)) throw error;
            throw new DeniableException("a certificate cannot be verified, so batches wait: " + error.getMessage());
        } finally {
            watchdog.cancel(false);
            connection.disconnect();
        }
    }
}
