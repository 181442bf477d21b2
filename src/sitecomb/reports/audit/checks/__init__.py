"""Every check of the audit. To add one, write an `AuditCheck` in this folder and list it in `CHECKS`."""

from sitecomb.reports.audit.check import AuditCheck
from sitecomb.reports.audit.checks.duplicates import DuplicateCheck
from sitecomb.reports.audit.checks.fragments import FragmentCheck
from sitecomb.reports.audit.checks.links import LinkCheck
from sitecomb.reports.audit.checks.orphans import OrphanCheck
from sitecomb.reports.audit.checks.pages import CanonicalCheck, Soft404Check, TitleCheck, TranslationCheck
from sitecomb.reports.audit.checks.sitemaps import CoverageCheck, RobotsCheck, SitemapCheck

# Within a severity, reports list the findings in this order.
CHECKS: tuple[type[AuditCheck], ...] = (
    FragmentCheck,
    LinkCheck,
    Soft404Check,
    CanonicalCheck,
    SitemapCheck,
    OrphanCheck,
    CoverageCheck,
    RobotsCheck,
    TranslationCheck,
    TitleCheck,
    DuplicateCheck,  # last, since its reader uses up the parsed tree
)

_DECLARED = [rule for check in CHECKS for rule in check.rules()]

# Every rule by its code, the worst first.
RULES = {rule.code: rule for rule in sorted(_DECLARED, key=lambda rule: (rule.severity.rank, rule.is_doubt))}
