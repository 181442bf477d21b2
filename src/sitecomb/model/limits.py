"""The sizes past which input is refused. Bodies are measured after decompression."""

KIB = 1024
MIB = 1024 * KIB

PAGE_BYTES = 32 * MIB
ROBOTS_BYTES = 512 * KIB
SITEMAP_BYTES = 512 * MIB
SITEMAP_ENTRY_BYTES = 4 * MIB
SITEMAP_DEPTH = 10
URL_LENGTH = 8 * KIB
REDIRECT_HOPS = 10
