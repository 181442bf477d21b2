from hypothesis import given
from hypothesis import strategies as st

from sitecomb import Page
from sitecomb.formats.changes.differences import Snapshot, own_differences, unequal_runs
from sitecomb.formats.changes.profile import Profile
from sitecomb.formats.changes.versions import digest, read_version

URL = "https://example.com/a"
TAGS = ["<main>", "<article>", "<aside>", "<nav>", "<footer>", "<header>", "<div class=sidebar>", "<h1>", "<p>", "<li>"]
ENDS = ["</main>", "</aside>", "</nav>", "</footer>", "</header>", "</div>", "</h1>", "<p hidden>", "<table><td>"]
PIECES = st.lists(st.sampled_from([*TAGS, *ENDS, "some words here ", "<a href=/b>link</a>", "<img src=i.png>"]))


@given(st.lists(st.integers(0, 3)), st.lists(st.integers(0, 3)))
def test_the_unequal_runs_turn_the_old_into_the_new(old, new):
    patched = list(old)
    for went, came in reversed(list(unequal_runs(old, new))):
        patched[went.start : went.stop] = new[came.start : came.stop]
    assert patched == new


@given(PIECES, PIECES, st.sampled_from(["word #", "<a href=/#>link</a>", "<img src=#.png>", "<img src=i.png alt=#>"]))
def test_equal_digests_hide_no_change(before, after, edit):
    old, new = ("".join([*before, edit.replace("#", value), *after]) for value in "12")
    snapshots = [Snapshot(read_version(Page(html, URL)), 0) for html in (old, new)]
    is_same = digest(Page(old, URL)) == digest(Page(new, URL))
    assert not (is_same and own_differences(*snapshots, Profile()))


def test_a_page_may_be_nested_deeper_than_python_recurses():
    old, new = (Snapshot(read_version(Page("<div>" * 3000 + word, URL)), 0) for word in ("old", "new"))
    assert len(own_differences(old, new, Profile())) == 1
