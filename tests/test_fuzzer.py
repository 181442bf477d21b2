import sys

from tests.support.running import ROOT, start


def test_a_short_seeded_run_of_the_fuzzer_finds_nothing():
    process = start("--seconds", 2, "--seed", 1, command=[sys.executable, ROOT / "fuzz" / "readers.py"])
    printed, said = process.communicate()
    assert "with no crash or hang" in printed, said
