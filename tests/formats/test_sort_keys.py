import pytest

from sitecomb.formats.sort_keys import address_key, amount_in


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("7", 7),
        ("-3.5", -3.5),
        ("0.125", 0.125),
        ("$1,299.00", 1299),
        ("US$ 20", 20),
        ("EUR 5", 5),
        ("1.299,50 €", 1299.5),
        ("1\u00a0299,5 kr", 1299.5),
        ("12 kg", 12),
        ("Post 5", None),
        ("2024-03-05", None),
        ("3 of 10", None),
        ("", None),
    ],
)
def test_a_price_or_a_measure_is_read_as_its_number(text, amount):
    assert amount_in(text) == amount


@pytest.mark.parametrize("spelling", ["/caf%C3%A9%20noir", "/Café Noir", "/cafe\u0301 noir", "/CAFE NOIR"])
def test_every_spelling_of_an_address_has_one_key(spelling):
    assert address_key(spelling) == "/cafe noir"
