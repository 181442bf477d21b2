import asyncio
import sys

from sitecomb import Options, audit_site, generate_sitemap, write_audit

REPORT, START, OUTPUT = sys.argv[1:]

if REPORT == "sitemap":
    asyncio.run(generate_sitemap(START, OUTPUT, Options(concurrency=32)))
else:
    write_audit(asyncio.run(audit_site(START, Options(concurrency=32))), OUTPUT)
