import pytest

from pipeline.core.storage import Format
from pipeline.support.errors import UserError
from tests.support import write


def test_each_older_version_passes_through_the_migrations_after_it(tmp_path):
    third = Format(lambda old: {"n": old["n"] + 1}, lambda old: {"n": old["n"] * 10})
    read = [third.read(write(tmp_path / "a.json", {"format": version, "n": 1}))["n"] for version in (1, 2, 3)]
    assert read == [20, 10, 1]
    third.write(tmp_path / "b.json", {"n": 1})
    assert third.read(tmp_path / "b.json") == {"n": 1}
    with pytest.raises(UserError, match="b.json has format 3; this Packhouse reads up to 1"):
        Format().read(tmp_path / "b.json")
