from datetime import UTC, datetime

import pytest

from sitecomb.formats.changes.clocks import differ_by_the_clock

FIRST = datetime(2026, 12, 31, 20, 7, tzinfo=UTC).timestamp()
SECOND = datetime(2027, 1, 4, 9, 41, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Posted just now by Ann", "Posted about 3 days ago by Ann"),
        ("right now", "yesterday"),
        ("Ann3 sec agoFix the build", "Ann2 min agoFix the build"),
        ("And so on. " * 20 + "1 hour ago", "And so on. " * 20 + "4 days ago"),
        ("vor 5 Minuten", "vor einem Tag"),
        ("It is 8:07 pm", "It is 9:41 am"),
        ("In Delhi it is 01:37", "In Delhi it is 15:11"),
        ("Donnerstag, 31. Dezember 2026", "Montag, 4. Januar 2027"),
        ("2026-12-31T20:07:00+00:00", "2027-01-04T09:41:00+00:00"),
    ],
)
def test_these_move_by_themselves(old, new):
    assert differ_by_the_clock(old, FIRST, new, SECOND)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Doors open at 19:00", "Doors open at 20:00"),
        ("Sale ends 5 March 2027", "Sale ends 9 March 2027"),
        ("© 2026", "© 2027"),
        ("On 2026-12-31 it costs 10", "On 2027-01-04 it costs 25"),
        ("Posted 2 days ago by Ann", "Posted 6 days ago by Bob"),
        ("Best lap 1:41:05", "Best lap 1:41:09"),
        ("It began 5 years ago. " + "And so on. " * 20, "It began 6 years ago. " + "And so on. " * 20),
    ],
)
def test_these_were_edited(old, new):
    assert not differ_by_the_clock(old, FIRST, new, SECOND)
