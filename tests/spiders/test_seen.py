import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import SitemapEntry
from sitecomb.spiders.sitemaps import seen


@given(st.lists(st.lists(st.integers(0, 300), max_size=60), max_size=8))
def test_each_url_is_new_once_however_often_the_table_grows(batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(seen, "_FIRST_SLOTS", 2)
        urls = seen.SeenUrls()
        found = [urls.new_among([SitemapEntry(f"http://h/{n}") for n in batch]) for batch in batches]
    expected = dict.fromkeys(f"http://h/{n}" for batch in batches for n in batch)
    assert [entry.url for batch in found for entry in batch] == list(expected)
