"""Every check of the audit. To add one, write an `AuditCheck` in this folder and list it in `GROUPS`."""

from sitecomb.reports.audit.check import AuditCheck
from sitecomb.reports.audit.checks.delivery import CertificateCheck, DeliveryCheck
from sitecomb.reports.audit.checks.detours import DetourCheck
from sitecomb.reports.audit.checks.duplicates import DuplicateCheck
from sitecomb.reports.audit.checks.fragments import FragmentCheck
from sitecomb.reports.audit.checks.hrefs import HrefCheck
from sitecomb.reports.audit.checks.indexing import HiddenNoindexCheck, SiteIndexingCheck
from sitecomb.reports.audit.checks.links import LinkCheck
from sitecomb.reports.audit.checks.markup import MarkupCheck
from sitecomb.reports.audit.checks.orphans import OrphanCheck
from sitecomb.reports.audit.checks.pages import CanonicalCheck, Soft404Check, TitleCheck, TranslationCheck
from sitecomb.reports.audit.checks.resources import ResourceCheck
from sitecomb.reports.audit.checks.sitemaps import CoverageCheck, RobotsCheck, SitemapCheck
from sitecomb.reports.audit.checks.texts import TextCheck

# The checks, by the names that `--only` and `--ignore` take beside codes.
GROUPS: dict[str, tuple[type[AuditCheck], ...]] = {
    "links": (FragmentCheck, HrefCheck, LinkCheck, ResourceCheck),
    "detours": (DetourCheck,),
    "indexing": (Soft404Check, SiteIndexingCheck, HiddenNoindexCheck, RobotsCheck, CanonicalCheck, TranslationCheck),
    "sitemaps": (SitemapCheck, OrphanCheck, CoverageCheck),
    "markup": (TitleCheck, MarkupCheck),
    "delivery": (DeliveryCheck, CertificateCheck),
    "content": (DuplicateCheck, TextCheck),  # last, since their readers use up the parsed tree
}
CHECKS = tuple(check for checks in GROUPS.values() for check in checks)

_DECLARED = [rule for check in CHECKS for rule in check.rules()]

# Every rule by its code, the worst first.
RULES = {rule.code: rule for rule in sorted(_DECLARED, key=lambda rule: (rule.severity.rank, rule.is_doubt))}
