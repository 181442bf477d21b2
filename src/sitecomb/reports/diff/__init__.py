"""What changed between two runs."""

from sitecomb.reports.diff.changes import Change, ChangeKind
from sitecomb.reports.diff.runs import Diff, diff_runs, write_diff

__all__ = ["Change", "ChangeKind", "Diff", "diff_runs", "write_diff"]
