"""Finding the faults in a sitemap's XML that our own reader forgives and a search engine does not."""

from xml.parsers import expat

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
SIGNATURE = "<!-- Written by sitecomb -->"


class StrictXml:
    """Runs a real XML parser over a file, and keeps its first `fault` with the `line`."""

    def __init__(self) -> None:
        self.line: int | None = None
        self.fault: str | None = None
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler = self._check_root

    def feed(self, data: bytes, final: bool) -> None:
        """Check the next chunk, which is the last if `final`."""
        if self.fault:
            return
        try:
            self._parser.Parse(data, final)
        except expat.ExpatError as error:
            self._note(error.lineno, f"it is not well-formed XML: {expat.ErrorString(error.code)}")
        except (ValueError, LookupError):
            self._note(1, "it is not in UTF-8")

    def _check_root(self, name: str, attributes: object) -> None:
        self._parser.StartElementHandler = None  # the rest is checked at the speed of C
        namespace, _, tag = name.rpartition(" ")
        if tag in ("urlset", "sitemapindex") and namespace != NAMESPACE:
            self._note(self._parser.CurrentLineNumber, f"the namespace of <{tag}> is not {NAMESPACE}")

    def _note(self, line: int, fault: str) -> None:
        if not self.fault:
            self.line = line
            self.fault = fault
