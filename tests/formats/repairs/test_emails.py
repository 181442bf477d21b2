import pytest

from tests.support.markdown import markdown, text

MASKED = '<a href="/cdn-cgi/l/email-protection" data-cfemail="2a4b6a48">[email protected]</a>'


@pytest.mark.parametrize("convert", [markdown, text])
def test_a_masked_address_is_shown(convert):
    assert convert(MASKED) == "a@b"


def test_a_masked_link_leads_to_its_address():
    assert markdown('<a href="/cdn-cgi/l/email-protection#2a4b6a48">write</a>') == "[write](mailto:a@b)"


def test_a_faulty_mask_stays():
    assert text('<span data-cfemail="2a4">hidden</span>') == "hidden"
