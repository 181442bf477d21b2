"""Pages that are deep, slow or heavy, and certificates that are about to expire."""

from datetime import UTC, datetime, timedelta

from sitecomb.model.limits import KIB, MIB
from sitecomb.model.outcome import NoteKind
from sitecomb.model.response import PageRecord
from sitecomb.reports.audit.check import AuditCheck
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.real_pages import Objection
from sitecomb.store.values import Row

_MOST_CLICKS = 5
_SLOWEST_ANSWER = 1.8  # seconds; Google's Core Web Vitals call a later first byte poor
_LARGEST_HTML = 2 * MIB  # Googlebot reads no more of a page
_SMALLEST_WORTH_COMPRESSING = 8 * KIB
_LEAST_TIME_TO_RENEW = timedelta(days=14)  # automatic renewal comes earlier, so by then it has failed


class DeliveryCheck(AuditCheck):
    """Judges indexable pages by what the crawl measured."""

    HEAVY = Rule(
        code="page-heavy",
        severity=Severity.WARNING,
        title="Heavy pages",
        finds=f"HTML of over {_LARGEST_HTML // MIB} MB",
        reason="Googlebot reads only the first 2 MB of a page.",
        remedy="Split the page, or move its scripts, styles and images into files.",
        is_of_pages=True,
    )
    DEEP = Rule(
        code="page-deep",
        severity=Severity.NOTICE,
        title="Deep pages",
        finds=f"A page that is more than {_MOST_CLICKS} clicks from the start",
        reason="Few visitors click that far, and little link weight gets there.",
        remedy="Link to the page from one nearer the start.",
        is_of_pages=True,
    )
    SLOW = Rule(
        code="page-slow",
        severity=Severity.NOTICE,
        title="Slow pages",
        finds=f"An answer that took over {_SLOWEST_ANSWER} s to begin",
        reason="Visitors leave, and search engines crawl a slow site less.",
        remedy="Cache the page, or find what takes the server so long.",
        is_of_pages=True,
    )
    UNCOMPRESSED = Rule(
        code="compression-missing",
        severity=Severity.NOTICE,
        title="Pages that are sent uncompressed",
        finds=f"HTML of over {_SMALLEST_WORTH_COMPRESSING // KIB} KB that is sent uncompressed",
        reason="Compressed HTML is about a fifth of the size.",
        remedy="Switch on gzip or Brotli in the web server.",
        is_of_pages=True,
    )

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Judge an indexable page."""
        record = row.page
        if objection or not record:
            return

        url = row.request.url
        if (record.size or 0) > _LARGEST_HTML:
            self.report_page(self.HEAVY, url, "its HTML is over 2 MB")
        if depth is not None and depth > _MOST_CLICKS:
            self.report_page(self.DEEP, url, f"it is more than {_MOST_CLICKS} clicks from the start")
        if not self.view.run.job.folder:
            self._see_answer(url, record)

    def _see_answer(self, url: str, record: PageRecord) -> None:
        if record.elapsed > _SLOWEST_ANSWER:
            self.report_page(self.SLOW, url, f"the server took over {_SLOWEST_ANSWER} s to answer")
        is_worth_compressing = (record.size or 0) > _SMALLEST_WORTH_COMPRESSING and self.is_on(self.UNCOMPRESSED)
        if is_worth_compressing and record.read_headers().get("content-encoding", "identity") == "identity":
            self.report_page(self.UNCOMPRESSED, url, "it is sent without compression")


class CertificateCheck(AuditCheck):
    """Judges the dates that the crawl noted of the site's certificates."""

    EXPIRING = Rule(
        code="certificate-expiring",
        severity=Severity.WARNING,
        title="Certificates that are about to expire",
        finds=f"A certificate of the site that had under {_LEAST_TIME_TO_RENEW.days} days left when the run began",
        reason="Browsers then show a warning in place of every page.",
        remedy="Renew the certificate, or mend its automatic renewal.",
    )

    def finish(self) -> None:
        """Report each certificate that had little time left when the run began."""
        began = datetime.fromtimestamp(self.view.run.started_at, UTC)
        notes = self.view.store.runs.notes(self.view.run.id)
        latest = {note.url: note.message for note in notes if note.kind is NoteKind.CERTIFICATE}
        for url, date in latest.items():
            expiry = datetime.fromisoformat(date)
            if expiry - began < _LEAST_TIME_TO_RENEW:
                self.report(self.EXPIRING, url, f"its certificate expires on {expiry:%Y-%m-%d} at {expiry:%H:%M} UTC")
