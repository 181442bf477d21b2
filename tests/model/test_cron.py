import os
import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import UsageError
from sitecomb.spiders.scheduling.cron import Cron


def times(expression, zone, start, count):
    cron = Cron.parse(expression, zone)
    instant = datetime.fromisoformat(start).timestamp()
    found = []
    for _ in range(count):
        instant = cron.after(instant)
        found.append(datetime.fromtimestamp(instant, ZoneInfo(zone)).strftime("%m-%d %H:%M%z")[:-2])
    return found


@pytest.mark.parametrize("seconds", ["", "0 "])
@pytest.mark.parametrize(
    ("expression", "zone", "start", "expected"),
    [
        ("30 * * * *", "Europe/Berlin", "2027-03-28T01:00+01", ["03-28 01:30+01", "03-28 03:30+02"]),
        ("30 * * * *", "Europe/Berlin", "2027-10-31T02:00+02", ["10-31 02:30+02", "10-31 02:30+01", "10-31 03:30+01"]),
        ("30 2 * * *", "Europe/Berlin", "2027-03-27T00:00+01", ["03-27 02:30+01", "03-28 03:00+02", "03-29 02:30+02"]),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T00:00+02", ["10-31 02:30+02", "11-01 02:30+01"]),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T02:10+01", ["11-01 02:30+01"]),
        ("0 0 * * *", "America/New_York", "2027-03-13T12:00-05", ["03-14 00:00-05", "03-15 00:00-04"]),
        ("0 0 * * 0", "UTC", "2027-01-02T12:00Z", ["01-03 00:00+00", "01-10 00:00+00"]),
        ("0 0 * * 7", "UTC", "2027-01-02T12:00Z", ["01-03 00:00+00"]),
        ("0 0 15 * 1", "UTC", "2027-01-02T12:00Z", ["01-04 00:00+00", "01-11 00:00+00", "01-15 00:00+00"]),
        ("0  9 ? jan mon-fri", "Asia/Tokyo", "2027-01-02T12:00Z", ["01-04 09:00+09"]),
    ],
)
def test_it_fires_as_vixie_cron_does(expression, zone, start, expected, seconds):
    assert times(seconds + expression, zone, start, len(expected)) == expected


def test_seconds_come_first_and_names_are_known():
    assert Cron.parse("*/15 * * * * *", "UTC").after(100.5) == 105
    assert Cron.parse("@Daily", "UTC").after(100.5) == 86400
    assert Cron.parse("* * * * * *", "UTC").after(100.5) == 101


def test_with_no_zone_it_keeps_the_machines_time_through_its_changes():
    start = datetime.fromisoformat("2027-03-27T12:00+01").timestamp()
    program = f"from sitecomb.spiders.scheduling.cron import Cron; print(Cron.parse('30 2 * * *').after({start}))"
    found = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"TZ": "Europe/Berlin"})
    assert int(found) == datetime.fromisoformat("2027-03-28T03:00+02").timestamp()


@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"]),
    st.sampled_from(["2027-03-27", "2027-04-02", "2027-09-03", "2027-10-01", "2027-10-29", "2027-02-05"]),
    st.integers(0, 3),
    st.sampled_from([0, 15, 30, 59]),
)
def test_a_daily_job_runs_once_on_each_date_and_a_frequent_one_never_stalls(zone, day, hour, minute):
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)) - timedelta(hours=1)
    dates = [(start + timedelta(days=count + 1)).strftime("%m-%d") for count in range(4)]
    assert [found[:5] for found in times(f"{minute} {hour} * * *", zone, start.isoformat(), 4)] == dates
    cron = Cron.parse("*/30 * * * *", zone)
    instant = int(start.timestamp())
    assert [cron.after(instant + step * 1800) - instant - step * 1800 for step in range(0, 190, 3)] == [1800] * 64


@pytest.mark.parametrize(
    ("expression", "zone", "said"),
    [
        ("61 * * * *", None, "bad minute"),
        ("* * *", None, "number of fields"),
        ("*/90 * * * * *", None, "longer than its field"),
        ("0 0 */45 * *", None, "longer than its field"),
        ("", None, "not a cron expression"),
        ("0 0 31 2 *", None, "bad day"),
        ("0 0 */20 * 1L", None, "never fires"),
        ("* * * * *", "Mars/Olympus", "not a time zone"),
        ("* * * * *", "../x", "not a time zone"),
    ],
)
def test_a_wrong_one_is_explained(expression, zone, said):
    with pytest.raises(UsageError, match=said):
        Cron.parse(expression, zone)
