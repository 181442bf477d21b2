// Crawlee for JavaScript at its quickest: Cheerio, storage in memory, and full concurrency from the start.
import { writeFileSync } from "node:fs";
import { CheerioCrawler, Configuration, log, LogLevel } from "crawlee";

const [start, output] = process.argv.slice(2), records = [];
log.setLevel(LogLevel.OFF);
const crawler = new CheerioCrawler({
  minConcurrency: 32,
  maxConcurrency: 32,
  maxRequestRetries: 0,
  useSessionPool: false,
  autoscaledPoolOptions: { desiredConcurrency: 32 },
  async requestHandler({ request, $, contentType, enqueueLinks }) {
    if (contentType.type !== "text/html") return;
    records.push(JSON.stringify({ url: request.url, title: $("title").first().text() }));
    await enqueueLinks({ strategy: "same-origin" });
  },
}, new Configuration({ persistStorage: false }));
await crawler.run([start]);
writeFileSync(output, records.join("\n") + "\n");
