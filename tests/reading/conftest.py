import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="session")
def assert_same_people():
    def check(cohort, people):
        assert_allclose(cohort.X, people[["prs", "PC1", "sex", "age"]])
        assert_array_equal(cohort.outcomes["event"], people["event"])
        assert cohort.population.tolist() == people["ancestry"].tolist()

    return check
