// spider-rs at its quickest: it only collects links, and reads no title and keeps no page.
import { writeFileSync } from "node:fs";
import { Website } from "@spider-rs/spider-rs";

const [start, output] = process.argv.slice(2), site = new Website(start).build();
await site.crawl();
writeFileSync(output, site.getLinks().map(url => JSON.stringify({ url, title: "-" }) + "\n").join(""));
