from rulewright.cache import get_or_create


def test_entry_is_created_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(tmp_path))
    assert get_or_create(["key"], lambda: b"first") == b"first"
    assert get_or_create(["key"], lambda: b"second") == b"first"


def test_corrupted_entry_is_recreated(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(tmp_path))
    get_or_create(["key"], lambda: b"first")
    (entry_path,) = tmp_path.iterdir()
    entry_path.write_bytes(entry_path.read_bytes()[:-1])

    assert get_or_create(["key"], lambda: b"second") == b"second"


def test_value_is_returned_when_cache_is_unwritable(tmp_path, monkeypatch):
    regular_file = tmp_path / "file"
    regular_file.touch()
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(regular_file / "cache"))
    assert get_or_create(["key"], lambda: b"value") == b"value"
