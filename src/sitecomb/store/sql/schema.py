"""The tables that both stores have, in SQLite's names for the types. `docs/storage.md` explains them.

Stored names never change, so some differ from their names in Python:

    requests.lane       queue_type              anchors         scope roots
    requests.barren     duplicate_streak        runs.pulse      stats
    requests.stand_in   stale_fallback          runs.occasion   the trigger
    requests.lease      the lease's token       requests.entry  sitemap_entry
"""

from sitecomb.model.errors import StoreError

# Script N takes a store from version N to N + 1, and `migrations.py` does what SQL cannot.
# A released script never changes.
MIGRATIONS = (
    """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        state TEXT NOT NULL,
        started_at REAL NOT NULL,
        finished_at REAL,
        job TEXT NOT NULL,
        settings TEXT NOT NULL,
        origins TEXT NOT NULL,
        pages_tried INTEGER NOT NULL DEFAULT 0,
        queued INTEGER NOT NULL DEFAULT 0,
        done INTEGER NOT NULL DEFAULT 0,
        failed INTEGER NOT NULL DEFAULT 0,
        occasion TEXT NOT NULL,
        pulse TEXT NOT NULL DEFAULT '{}'
    );
    CREATE TABLE anchors (
        run INTEGER NOT NULL,
        url TEXT NOT NULL
    );
    CREATE UNIQUE INDEX anchors_of_run ON anchors (run, short(url));
    CREATE TABLE requests (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        key TEXT NOT NULL,
        handler TEXT NOT NULL,
        url TEXT NOT NULL,
        host TEXT NOT NULL,
        lane TEXT NOT NULL,
        state TEXT NOT NULL,
        priority INTEGER NOT NULL,
        depth INTEGER NOT NULL,
        source TEXT NOT NULL,
        barren INTEGER NOT NULL,
        reason TEXT,
        detail TEXT,
        meta TEXT,
        entry TEXT,
        redirects TEXT,
        site TEXT,
        sending TEXT,
        listed_in INTEGER,
        stand_in INTEGER,
        is_cookie_check BOOLEAN NOT NULL DEFAULT FALSE,
        attempts INTEGER NOT NULL DEFAULT 0,
        due REAL,
        lease INTEGER NOT NULL DEFAULT 0,
        worker INTEGER NOT NULL DEFAULT 0,
        strikes INTEGER
    );
    CREATE UNIQUE INDEX requests_known ON requests (short(key), run, handler);
    CREATE INDEX requests_in_order ON requests (run, id) WHERE id > 0;
    CREATE INDEX requests_ready ON requests (run, host, lane, handler, priority DESC, depth, id)
        WHERE state = 'queued';
    CREATE INDEX requests_delayed ON requests (run, lane, due) WHERE state = 'delayed';
    CREATE INDEX requests_leased ON requests (run) WHERE state = 'leased';
    CREATE INDEX requests_failed ON requests (run, id) WHERE state = 'failed';
    CREATE INDEX requests_files ON requests (run, id) WHERE lane = 'sitemap';
    CREATE TABLE spellings (
        run INTEGER NOT NULL,
        url TEXT NOT NULL,
        key TEXT NOT NULL
    );
    CREATE UNIQUE INDEX spellings_of_run ON spellings (run, short(url));
    CREATE TABLE pages (
        request INTEGER PRIMARY KEY,
        status INTEGER NOT NULL,
        content_type TEXT,
        fetched_at REAL NOT NULL,
        elapsed REAL NOT NULL,
        headers TEXT NOT NULL,
        size INTEGER,
        charset TEXT,
        location TEXT,
        title TEXT,
        canonical TEXT,
        noindex BOOLEAN NOT NULL,
        nofollow BOOLEAN NOT NULL,
        refresh TEXT,
        alternates TEXT,
        modified TEXT,
        content INTEGER,
        reuse TEXT,
        fingerprint INTEGER,
        since REAL,
        lastmod TEXT,
        rendered BOOLEAN NOT NULL,
        kind INTEGER,
        file TEXT
    );
    CREATE INDEX pages_redirecting ON pages (short(location)) WHERE location IS NOT NULL;
    CREATE TABLE contents (
        id INTEGER PRIMARY KEY,
        links BLOB NOT NULL,
        body BLOB NOT NULL
    );
    CREATE TABLE attempts (
        request INTEGER NOT NULL,
        at REAL NOT NULL,
        status INTEGER,
        error TEXT
    );
    CREATE INDEX attempts_of_request ON attempts (request);
    CREATE TABLE robots (
        run INTEGER NOT NULL,
        origin TEXT NOT NULL,
        body BLOB,
        verified_at REAL,
        PRIMARY KEY (run, origin)
    );
    CREATE TABLE items (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        request INTEGER NOT NULL,
        dataset TEXT NOT NULL,
        json TEXT NOT NULL,
        key TEXT
    );
    CREATE INDEX items_in_order ON items (dataset, run, request, id);
    CREATE UNIQUE INDEX items_by_key ON items (dataset, short(key)) WHERE key IS NOT NULL;
    CREATE TABLE cookies (
        run INTEGER NOT NULL,
        slot TEXT NOT NULL,
        url TEXT NOT NULL,
        header TEXT NOT NULL,
        turn INTEGER NOT NULL
    );
    CREATE UNIQUE INDEX cookies_of_run ON cookies (run, short(slot));
    CREATE TABLE fetched (
        key TEXT NOT NULL,
        handler TEXT NOT NULL,
        at REAL NOT NULL,
        began REAL NOT NULL,
        target TEXT
    );
    CREATE UNIQUE INDEX fetched_by_key ON fetched (short(key), handler);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        staged TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL
    );
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY,
        uid TEXT NOT NULL UNIQUE,
        json TEXT NOT NULL
    );
    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY,
        uid TEXT NOT NULL UNIQUE,
        json TEXT
    );
    CREATE INDEX inbox_unread ON inbox (id) WHERE json IS NOT NULL;
    CREATE TABLE memos (
        name TEXT PRIMARY KEY,
        json TEXT NOT NULL
    );
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        url TEXT NOT NULL,
        line INTEGER,
        message TEXT NOT NULL,
        kind TEXT NOT NULL
    );
    CREATE INDEX notes_of_run ON notes (run);
    CREATE TABLE pauses (
        host TEXT PRIMARY KEY,
        until REAL NOT NULL
    );
    """,
    """
    ALTER TABLE runs ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0;

    ALTER TABLE items ADD COLUMN lineage INTEGER;
    ALTER TABLE items ADD COLUMN is_superseded BOOLEAN NOT NULL DEFAULT FALSE;
    DROP INDEX items_by_key;
    CREATE UNIQUE INDEX items_by_key ON items (dataset, short(key), run) WHERE key IS NOT NULL;
    CREATE INDEX items_of_lineage ON items (lineage, run);
    CREATE INDEX items_superseded ON items (run) WHERE is_superseded;

    ALTER TABLE files ADD COLUMN request INTEGER;
    CREATE TABLE file_names (
        folded TEXT NOT NULL,
        name TEXT NOT NULL
    );
    CREATE UNIQUE INDEX file_names_known ON file_names (short(folded));
    """,
    """
    ALTER TABLE requests ADD COLUMN trail TEXT;
    CREATE INDEX requests_left ON requests (run, detail, depth)
        WHERE trail IS NOT NULL AND reason IN ('low-yield', 'no-new-text', 'repeating-path', 'merged');
    ALTER TABLE pages ADD COLUMN bad_hrefs TEXT;
    ALTER TABLE pages ADD COLUMN unpaid_shape TEXT;
    CREATE INDEX pages_with_bad_hrefs ON pages (request) WHERE bad_hrefs IS NOT NULL;
    CREATE TABLE shapes (
        name TEXT PRIMARY KEY,
        run INTEGER NOT NULL,
        fetched INTEGER NOT NULL,
        paid INTEGER NOT NULL,
        led INTEGER NOT NULL,
        debt REAL NOT NULL,
        cost REAL NOT NULL,
        samples INTEGER NOT NULL,
        is_parameter BOOLEAN NOT NULL
    );
    ALTER TABLE runs ADD COLUMN finish_reason TEXT;
    CREATE TABLE counts (
        run INTEGER NOT NULL,
        request INTEGER NOT NULL,
        name TEXT NOT NULL,
        amount INTEGER NOT NULL,
        is_drop BOOLEAN NOT NULL
    );
    CREATE INDEX counts_of_request ON counts (run, request);
    CREATE TABLE troubles (
        run INTEGER NOT NULL,
        host TEXT NOT NULL,
        condition TEXT NOT NULL,
        cause TEXT NOT NULL,
        since REAL NOT NULL,
        next_probe REAL NOT NULL DEFAULT 0,
        wall TEXT,
        PRIMARY KEY (run, host)
    );
    """,
)

VERSION = len(MIGRATIONS)


def checked_version(version: int, where: str) -> int:
    """Return a store's version, or raise StoreError if a newer release wrote it."""
    if version > VERSION:
        raise StoreError(
            f"{where} was written by a newer sitecomb (store format {version}, and this release "
            f"reads up to {VERSION}): upgrade sitecomb"
        )
    return version
