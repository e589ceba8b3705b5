import random

from tests.test_no_leaks import CHECKS, COLUMNS, FILES, damaged_file, leak


def test_no_event_has_a_planted_value(site, run, instance):
    dice = random.Random(0)
    site.manifest(COLUMNS, **CHECKS)
    for number in range(FILES):
        site.put(damaged_file("csv", dice), f"f{number}.csv")
    events = str(instance.all_logs(run().run_id))
    assert "a value shaped" in events
    assert leak(events) is None
