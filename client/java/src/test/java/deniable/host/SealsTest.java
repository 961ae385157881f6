package deniable.host;

import static org.junit.Assert.assertEquals;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import deniable.core.Bytes;
import deniable.core.Json;
import deniable.core.Vectors;
import java.util.Base64;
import org.junit.Test;

public class SealsTest {
    @Test
    public void theExampleOfRfc9458() throws Exception {
        JsonObject rfc = Vectors.read("rfc9458");
        Seals seals = new Seals(
                Route.readKey(Base64.getUrlEncoder().encodeToString(Bytes.fromHex(rfc.getString("key_config")))));
        byte[] sealed = Vectors.withBytes(
                rfc.getString("client_secret"), () -> seals.request(Bytes.fromHex(rfc.getString("request"))));
        assertEquals(rfc.get("sealed_request"), Bytes.toHex(sealed));
        assertEquals(
                200, BinaryHttp.response(seals.openResponse(Bytes.fromHex(rfc.getString("sealed_response")))).status);
    }

    @Test
    public void aMixersBatch() throws Exception {
        JsonObject file = Vectors.read("mixer");
        JsonObject given = file.getObject("batch");
        JsonObject labels = Json.object("plan", "pro");
        Json.arrays(given, "labels").forEach(pair -> labels.put(pair.getString(0), pair.get(1)));
        JsonArray reports = new JsonArray();
        StringBuilder random = new StringBuilder();
        for (Object at : given.getArray("answers")) {
            JsonObject answer = file.getArray("answers").getObject((Integer) at);
            JsonObject entry = answer.getObject("entry");
            JsonArray pool = new JsonArray(
                    Json.pick(entry, "window", "cells", "dummies", "by").values());
            reports.add(JsonArray.from("m", entry.get("id"), JsonArray.from(answer.get("cell")), pool));
            random.append(answer.get("ephemeral_secret"));
        }
        JsonObject batch =
                Json.object("id", given.get("id"), "start", given.get("window"), "labels", labels, "reports", reports);
        Seals seals = new Seals(Route.readKey(file.getString("gateway_key")));
        assertEquals(
                given.get("bytes"),
                Bytes.toHex(Vectors.withBytes(random.toString(), () -> seals.answers(file.getString("app"), batch))));
    }
}
