"""Write the reference's tables from the declarations in the source: python docs/generate.py

Each table stands between `<!-- generated: NAME -->` and `<!-- end -->` in its page.
"""

import inspect
import re
from functools import partial
from itertools import groupby
from pathlib import Path

import click

from sitecomb.cli.main import COMMANDS, sitecomb
from sitecomb.model.option_spec import Topic, specs_of
from sitecomb.model.options import Options
from sitecomb.reports.audit.checks import GROUPS
from sitecomb.reports.audit.moves import MOVE_RULES
from sitecomb.reports.exports.exporting import DEFAULT_FIELDS
from sitecomb.reports.exports.fields import FIELDS
from sitecomb.reports.exports.link_list import LINK_FIELDS

DOCS = Path(__file__).parent
_GENERATED = re.compile(r"(<!-- generated: ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHOWN_DEFAULT = re.compile(r"\s*\[default: (.*)\]")
_CODE = re.compile(r"(?<![\w`=])(--[a-z][a-z-]+|'[^' ]+'(?!\w)|\S+://\S*[\w/.](?<!\w\.))")
_HEADINGS = {
    Topic.SPIDER: "Spiders",
    Topic.PDFS: "Downloads",
    Topic.BROWSER: "Rendering",
    Topic.SITEMAP_DATES: "Sitemaps",
    Topic.IDENTITY: "Access",
    Topic.ROBOTS: "robots.txt",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def prose(text):
    """Plain help text as Markdown, with its flags, patterns and addresses as code."""
    text = _CODE.sub(lambda found: f"`{found[0].strip(chr(39))}`", " ".join(text.split()))
    return re.sub(r"(`[^`]*`)|([<*])", lambda found: found[1] or {"<": "&lt;", "*": "\\*"}[found[2]], text)


def command_named(name):
    return sitecomb.get_command(click.Context(sitecomb), name)


def flags_of(command):
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def described(flag):
    """A flag's spelling, its help and its default, as `--help` gives them."""
    context = click.Context(sitecomb)
    spelling, _ = flag.get_help_record(context)
    written = _SHOWN_DEFAULT.search(flag.help)
    default = written[1] if written else flag.get_help_extra(context).get("default", "")
    return f"`{spelling}`", prose(_SHOWN_DEFAULT.sub("", flag.help)), prose(default)


def declared_flags():
    """Each flag of the option table, with its topic and its option's name."""
    flags = [(flag, name) for name, spec in specs_of(Options).items() for flag in spec.flags]
    return {(flag.names.split() or [f"--{name.replace('_', '-')}"])[-1]: (flag.topic, name) for flag, name in flags}


def commands():
    declared = declared_flags()
    parts = []
    for name in COMMANDS:
        command = command_named(name)
        arguments = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
        parts += [f"## {name}", f"```text\nsitecomb {name} {arguments}".rstrip() + "\n```"]
        parts += map(prose, inspect.cleandoc(command.help).replace("\b", "").split("\n\n"))

        shared = [flag.opts[-1] for flag in flags_of(command) if is_declared(flag, declared)]
        if own := [described(flag) for flag in flags_of(command) if not is_declared(flag, declared)]:
            parts.append(table(("Option", "Does", "Default"), own))
        if shared:
            parts.append(f"It takes these [crawl options](options.md): {', '.join(f'`{each}`' for each in shared)}.")
    return "\n\n".join(parts)


def is_declared(flag, declared):
    """Whether a flag comes from the option table. A command may have a flag of its own with the same name."""
    if flag.opts[-1] not in declared:
        return False
    spec = specs_of(Options)[declared[flag.opts[-1]][1]]
    return any(flag.help.startswith(each.help) for each in spec.flags)


def options():
    declared = declared_flags()
    flags = {flag.opts[-1]: flag for name in ("run", "crawl") for flag in flags_of(command_named(name))}
    parts = []
    for heading, members in groupby(sorted(declared.items(), key=lambda each: each[1][0]), heading_of):
        rows = []
        for spelling, (_, name) in members:
            shown, text, default = described(flags[spelling])
            rows.append((shown, f"`{name}`", text, default))
        parts += [f"## {heading}", table(("Option", "In Python", "Does", "Default"), rows)]
    return "\n\n".join(parts)


def heading_of(declared_flag):
    topic = declared_flag[1][0]
    return _HEADINGS.get(topic) or topic.name.replace("_", " ").capitalize()


def rules(declared):
    worst_first = sorted(declared, key=lambda rule: (rule.severity.rank, rule.is_doubt))
    rows = [(f"`{rule.code}`", rule.severity, rule.finds, prose(rule.reason)) for rule in worst_first]
    return table(("Code", "Severity", "Finds", "Why it matters"), rows)


def rules_of(group):
    return rules(rule for check in GROUPS[group] for rule in check.rules())


def page_fields():
    rows = [(f"`{name}`", field.holds, "yes" if name in DEFAULT_FIELDS else "") for name, field in FIELDS.items()]
    return table(("Field", "Holds", "By default"), rows)


def link_fields():
    return table(("Field", "Holds"), [(f"`{name}`", holds) for name, holds in LINK_FIELDS.items()])


TABLES = {
    "commands": commands,
    "options": options,
    "page fields": page_fields,
    "link fields": link_fields,
    "rules of migrations": partial(rules, MOVE_RULES.values()),
    **{f"rules {group}": partial(rules_of, group) for group in GROUPS},
}


def regenerated(text):
    """A page's text with its tables written anew."""
    return _GENERATED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(regenerated(page.read_text("utf-8")), "utf-8")
