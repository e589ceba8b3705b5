import pytest
import yaml

from landing.profile import profile


class Drafted:
    def __init__(self, found):
        self.found, self.ok, self.text, self.rows = found, found.ok, found.draft, found.statistics.rows
        self.keys = yaml.safe_load(found.draft)
        self.format, self.questions = self.keys["format"], self.keys.get("open_questions", [])
        self.columns = {column["name"]: column for column in self.keys["columns"]}
        self.types = {name: column["type"] for name, column in self.columns.items()}

    def asks(self, words, column=""):
        return any(words in question and question.startswith(column) for question in self.questions)


@pytest.fixture(scope="session")
def draft(tmp_path_factory):
    """Profiles samples that are given as text or bytes."""

    def make(*samples, ending=".csv", **known):
        folder = tmp_path_factory.mktemp("samples")
        paths = [folder / f"{number}{ending}" for number in range(len(samples))]
        for path, data in zip(paths, samples, strict=True):
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        return Drafted(profile(paths, "feed", **known))

    return make
