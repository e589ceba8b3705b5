import pytest

from tests.manifests import col

COLUMNS = [col("who"), col("n", "int"), col("day", "date", formats=["%d.%m.%Y"], empty_means="Unknown.")]


@pytest.fixture
def lake(site):
    """a.csv came twice and has a bad row; b.csv was rejected for a column too many."""
    site.put("who,n,day,fee\nC1,3,,9\n", "b.csv")
    site.load(COLUMNS, "who,n,day\nC1,007,\nC2,2,\n", redelivery="replace", max_bad_rows=2)
    site.put('who,n,day\n" C1",7,14.03.2026\nC1,x,\nC1,"open\n')
    site.run()
    return site
