from pathlib import Path

import pytest

from rulewright import InputError, life
from rulewright.io.files import reserve_output_paths, sort_naturally


def test_reserved_path_is_not_overwritten_after_another_process_creates_it(tmp_path):
    path = tmp_path / "end.rle"
    with reserve_output_paths(path, force=False):
        path.write_text("written by another process")
        with pytest.raises(InputError, match="already exists"):
            life.write(path, life.parse("b2o$2o$bo!"))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "written by another process"


def test_sort_naturally_compares_numbers_by_value_and_letters_by_code_point():
    expected = [Path(name) for name in ("2", "10", "a9.png", "A10.png", "b", "zèbre", "été")]
    assert sort_naturally(reversed(expected)) == expected
