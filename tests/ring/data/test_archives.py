import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rulewright import InputError, ring
from rulewright.ring.data import _archives


@pytest.fixture
def records(tmp_path, rng):
    """Write CIFAR-10's files to `tmp_path/content`, and return their records."""
    records = rng.integers(0, 10, (4, 3073), np.uint8)
    directory = tmp_path / "content/cifar-10-batches-bin"
    directory.mkdir(parents=True)
    for name in ("data_batch_1.bin", "test_batch.bin"):
        records.tofile(directory / name)
    return records


def archive_content(tmp_path, archive_format, name="cifar-10-binary"):
    return Path(shutil.make_archive(tmp_path / "downloads" / name, archive_format, tmp_path / "content"))


@pytest.mark.parametrize("archive_format", ["gztar", "tar", "xztar", "zip"])
def test_archive_is_read_directly_or_from_its_directory(tmp_path, records, archive_format):
    archive_path = archive_content(tmp_path, archive_format)
    for source in (archive_path, archive_path.parent):
        assert ring.read_data(source).test.labels.tolist() == records[:, 0].tolist()
    assert list(archive_path.parent.iterdir()) == [archive_path]


@pytest.mark.parametrize("parent_name", [".", "photos", "photos/train"])
def test_archive_of_class_directories_is_read(tmp_path, parent_name):
    for class_name in ("cat", "dog"):
        directory = tmp_path / "content" / parent_name / class_name
        directory.mkdir(parents=True)
        Image.new("L", (8, 8)).save(directory / "1.png")
    (directory / "notes.txt").touch()
    (tmp_path / "content/__MACOSX").mkdir()
    archive_path = archive_content(tmp_path, "zip", "photos")

    dataset = ring.read_data(archive_path)

    assert dataset.classes == ["cat", "dog"]
    assert dataset.skipped[-1].startswith(f"{archive_path / parent_name}/dog/notes.txt: ")


@pytest.mark.parametrize("archive_format", ["gztar", "zip"])
def test_truncated_archive_is_rejected(tmp_path, records, archive_format):
    archive_path = archive_content(tmp_path, archive_format)
    archive_path.write_bytes(archive_path.read_bytes()[:2000])
    with pytest.raises(InputError, match=f"{archive_path.name}: .*truncated"):
        ring.read_data(archive_path)


def test_gzip_checksum_is_verified(tmp_path, records):
    archive_path = archive_content(tmp_path, "gztar")
    content = bytearray(archive_path.read_bytes())
    content[-8] ^= 1  # The trailer is a CRC and a length, of four bytes each.
    archive_path.write_bytes(content)
    with pytest.raises(InputError, match="CRC check failed"):
        ring.read_data(archive_path)


def test_error_names_the_member(tmp_path, records):
    (tmp_path / "content/cifar-10-batches-bin/test_batch.bin").write_bytes(b"short")
    with pytest.raises(InputError, match=r"binary\.tar\.gz/cifar-10-batches-bin/test_batch\.bin: is corrupt"):
        ring.read_data(archive_content(tmp_path, "gztar"))


def test_pickled_cifar_is_rejected(tmp_path):
    (tmp_path / "content/cifar-10-batches-py").mkdir(parents=True)
    (tmp_path / "content/cifar-10-batches-py/data_batch_1").touch()
    with pytest.raises(InputError, match=r"cifar-10-python\.tar\.gz: .*use the binary version"):
        ring.read_data(archive_content(tmp_path, "gztar", "cifar-10-python"))


def test_member_outside_the_archive_is_rejected(tmp_path):
    with tarfile.open(tmp_path / "data.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside.txt"))
    with pytest.raises(InputError, match="outside the destination"):
        _archives.extract_archive(tmp_path / "data.tar", tmp_path / "extracted")
    assert not (tmp_path / "outside.txt").exists()


@pytest.mark.parametrize("archive_format", ["gztar", "zip"])
def test_extracted_size_is_limited(tmp_path, records, monkeypatch, archive_format):
    monkeypatch.setattr(_archives, "_MAX_EXTRACTED_GIGABYTES", 0)
    with pytest.raises(InputError, match="must extract to at most 0 GB"):
        ring.read_data(archive_content(tmp_path, archive_format))
