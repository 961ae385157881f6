package deniable.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import deniable.core.Bytes;
import deniable.upload.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** The messages inside a relay's seals (RFC 9292), in the framing of known length. */
final class BinaryHttp {
    private BinaryHttp() {}

    /** Its size is 1 KiB times a power of four, so that a relay can tell little from it. */
    static byte[] request(String path, String contentType, byte[] body) {
        byte[] control = Bytes.join(new byte[1], text("POST"), text("https"), text("aggregator.invalid"), text(path));
        byte[] message = Bytes.join(
                control, counted(Bytes.join(text("content-type"), text(contentType))), counted(body), new byte[1]);
        int size = 1024;
        while (size < message.length) size *= 4;
        return Arrays.copyOf(message, size);
    }

    static Reply response(byte[] message) throws IOException {
        ByteBuffer rest = ByteBuffer.wrap(message);
        if (number(rest) != 1) throw new IOException("not a response of known length");
        int status = number(rest);
        Map<String, String> headers = new HashMap<>();
        for (ByteBuffer fields = ByteBuffer.wrap(part(rest)); fields.hasRemaining(); ) {
            headers.put(new String(part(fields), ISO_8859_1), new String(part(fields), ISO_8859_1));
        }
        return new Reply(status, headers, part(rest));
    }

    private static byte[] text(String text) {
        return counted(text.getBytes(ISO_8859_1));
    }

    /** The first two bits of a number give its length. */
    private static byte[] counted(byte[] bytes) {
        int size = bytes.length;
        byte[] four = ByteBuffer.allocate(4)
                .putInt(size | (size < 1 << 6 ? 0 : size < 1 << 14 ? 1 << 14 : 1 << 31))
                .array();
        return Bytes.join(Arrays.copyOfRange(four, size < 1 << 6 ? 3 : size < 1 << 14 ? 2 : 0, 4), bytes);
    }

    private static int number(ByteBuffer rest) {
        int first = rest.hasRemaining() ? rest.get() & 255 : 0; // a message may end before empty parts
        long number = first & 63;
        for (int more = (1 << (first >> 6)) - 1; more > 0; more--) number = (number << 8) | (rest.get() & 255);
        return Math.toIntExact(number);
    }

    private static byte[] part(ByteBuffer rest) {
        byte[] bytes = new byte[Math.min(number(rest), rest.remaining())];
        rest.get(bytes);
        return bytes;
    }
}
