import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.model.urls import resolve
from sitecomb.plugins.shapes import memory
from sitecomb.plugins.shapes.patterns import parts_of
from sitecomb.plugins.shapes.trails import echoes_in


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        ("/post-17/?b=edit&a=5", "/post-*/?a=*&b=edit"),
        ("/?p=x.git;a=blob;h=4f2a9c1", "/?a=blob&h=*&p=*"),
        ("/commit/4f2a9c1d", "/commit/*"),
        ("/calendar/2027/may", "/calendar/*/*"),
        ("/a?x=1&x=2&PHPSESSID=f00", "/a?x=*"),
    ],
)
def test_a_pattern_hides_numbers_ids_and_dates(target, pattern):
    assert parts_of(f"http://h{target}").pattern == f"http://h{pattern}"


@pytest.mark.parametrize(
    "target", ["/2025/03/", "/events/2025-03-04/day", "/c?d=2025-03-04", "/c?year=2025&month=3", "/cal/2025/march"]
)
def test_a_url_that_names_a_span_of_time_is_dated(target):
    assert parts_of(f"http://h{target}").is_dated


@pytest.mark.parametrize("target", ["/2025/03/roses/", "/2025/03/page/2/", "/item?id=2025", "/news?year=2025&page=2"])
def test_a_url_that_only_holds_a_date_is_not_dated(target):
    assert not parts_of(f"http://h{target}").is_dated


@given(*[st.text("/?&;=%+,|[]0a2²٣é\0 .-", max_size=24)] * 2)
def test_any_link_from_any_page_has_a_printable_shape(link, source):
    link, source = (parts_of(resolve(f"http://h/{target}")) for target in (link, source))
    assert link.pattern_without(echoes_in(link, source)).isprintable()


def test_memory_keeps_what_is_met_again_and_forgets_the_rest(monkeypatch):
    monkeypatch.setattr(memory, "_GENERATION", 10)
    seen = memory.Memory()
    for number in range(100):
        seen.count_first(["common", number], f"page {number}")
    assert (seen.is_first("common", "later"), seen.is_first(0, "later")) == (False, True)
