package deniable.host;

import deniable.core.Bytes;
import deniable.upload.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The messages inside a relay's seals (RFC 9292), in the framing of known length. */
final class BinaryHttp {
    /** Its size is 1 KiB times a power of four, so that a relay can tell little from it. */
    static byte[] request(String path, String contentType, byte[] body) {
        byte[] control = Bytes.join(new byte[1], text("POST"), text("https"), text("aggregator.invalid"), text(path));
        byte[] fields = Bytes.join(text("content-type"), text(contentType));
        byte[] message = Bytes.join(control, counted(fields), counted(body), new byte[1]);
        int size = 1024;
        while (size < message.length) size *= 4;
        return Arrays.copyOf(message, size);
    }

    static Reply response(byte[] message) throws IOException {
        ByteBuffer rest = ByteBuffer.wrap(message);
        if (number(rest) != 1) throw new IOException("not a response of known length");
        Reply reply = new Reply();
        reply.status = number(rest);
        for (ByteBuffer fields = ByteBuffer.wrap(part(rest)); fields.hasRemaining(); ) {
            reply.headers.put(Bytes.toText(part(fields)), Bytes.toText(part(fields)));
        }
        reply.body = part(rest);
        return reply;
    }

    private static byte[] text(String text) {
        return counted(Bytes.of(text));
    }

    /** The first two bits of a number give its length. */
    private static byte[] counted(byte[] bytes) {
        int bits = bytes.length < 1 << 6 ? 0 : bytes.length < 1 << 14 ? 1 : 2;
        return Bytes.join(Bytes.of(bytes.length | ((long) bits << ((8 << bits) - 2)), 1 << bits), bytes);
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
