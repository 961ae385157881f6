import { createClient } from "./metrics";

export const telemetry = createClient("http://127.0.0.1:8470", { labels: { case: "app" } });
