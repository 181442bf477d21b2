"""What can be shown about macOS and Windows on any system. mypy checks the rest, for each of them."""

import ast
import re
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import trustme

import sitecomb
from sitecomb import system
from sitecomb.console.tokens import token_for
from sitecomb.fetch.certificates import system_authorities
from sitecomb.fetch.file_spellings import FileSpellings
from tests.support.http2 import server_context
from tests.support.reports import write_files
from tests.support.running import crawl

PACKAGE = Path(sitecomb.__file__).parent


def public_names(file):
    """Each constant of a module of the package, and each function with the names of its parameters."""
    names = {}
    for node in ast.parse((PACKAGE / "system" / file).read_text("utf-8")).body:
        match node:
            case ast.FunctionDef(name, ast.arguments(args=parameters)):
                names[name] = [each.arg for each in parameters]
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                names[name] = None
    return {name: parameters for name, parameters in names.items() if not name.startswith("_")}


def test_both_modules_define_the_same_names():
    assert public_names("windows.py") == public_names("posix.py")


def test_no_other_package_asks_which_system_it_is_on():
    question = re.compile(r"sys\.platform|os\.name\b|platform\.system|import (fcntl|msvcrt|resource|uvloop)\b")
    asking = {path.parent.name for path in PACKAGE.rglob("*.py") if question.search(path.read_text("utf-8"))}
    assert asking == {"system"}


@pytest.fixture
def trust(monkeypatch):
    """Makes the system hand over a list of authorities, as macOS and Windows do."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)

    def give(*certificates):
        listed = [ssl.PEM_cert_to_DER_cert(each.bytes().decode()) for each in certificates]
        monkeypatch.setattr(system, "trusted_certificates", lambda: listed)
        return listed

    return give


def test_only_the_authorities_that_the_system_lists_are_trusted(sites, trust):
    known, unknown = trustme.CA(), trustme.CA()
    good, bad = (sites(tls=server_context(each.issue_cert("127.0.0.1"))) for each in (known, unknown))
    good["/"] = bad["/"] = "<title>Home</title>"
    trust(known.cert_pem)

    assert crawl(good.url).ok == ["/"]
    assert "not trusted" in crawl(bad.url, retries=0)["/"]["error"]


def test_the_systems_expired_certificates_are_left_out(trust):
    authority = trustme.CA()
    expired = authority.issue_cert("old.test", not_after=datetime.now(UTC) - timedelta(days=1))
    current, _ = trust(authority.cert_pem, expired.cert_chain_pems[0])
    assert system_authorities() == [current]


def test_ssl_cert_file_replaces_the_systems_list(trust, monkeypatch):
    trust(trustme.CA().cert_pem)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert system_authorities() is None


@pytest.mark.parametrize(
    ("name", "is_found"),
    [
        ("Docs/About.html", True),
        ("Docs/caf\N{LATIN SMALL LETTER E WITH ACUTE}.html", True),
        ("docs/About.html", False),
        ("Docs/about.html", False),
        ("Docs/About.html.", False),
        ("Docs\\About.html", False),
        ("Docs/aux", False),
    ],
)
def test_where_names_are_not_exact_a_file_is_found_only_as_it_is_spelt(monkeypatch, name, is_found):
    monkeypatch.setattr(system, "HAS_EXACT_NAMES", False)
    write_files("public", {"Docs/About.html": "", "Docs/cafe\N{COMBINING ACUTE ACCENT}.html": ""})
    assert FileSpellings(Path("public")).may_look_up(name) is is_found


def test_where_files_have_no_modes_the_token_is_kept_in_the_accounts_own_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(system, "HAS_FILE_MODES", False)
    monkeypatch.setattr(system, "cache_folder", lambda: tmp_path / "account")

    token = token_for("shared")
    [file] = tmp_path.rglob(".console-token")
    assert file.is_relative_to(tmp_path / "account")
    assert token_for("shared") == token
    assert token_for("another") != token
