import pytest

from rulewright import InputError
from rulewright.neural.segmentation._pairing import pair_files


def create_files(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    ("image_name", "mask_name"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("Images/A.JPG", "Labels/a_mask.png"),
        ("img/img007.tif", "GT/mask007.tif"),
        ("train/images/1.png", "train/masks/1.png"),
        ("train_images/x/1.png", "train_masks/x/1_segmentation.png"),
    ],
)
def test_layouts(tmp_path, image_name, mask_name):
    create_files(tmp_path, [image_name, mask_name])
    create_files((tmp_path / image_name).parent, ["._a.png", "Thumbs.db"])
    assert pair_files(tmp_path, None) == [(tmp_path / image_name, tmp_path / mask_name)]


@pytest.mark.parametrize(
    ("extra_name", "message"),
    [("images/b.png", "has no mask"), ("masks/b.png", "has no image"), ("images/a.jpg", "has the same name")],
)
def test_unpaired_file_is_rejected(tmp_path, extra_name, message):
    create_files(tmp_path, ["images/a.png", "masks/a.png", extra_name])
    with pytest.raises(InputError, match=message):
        pair_files(tmp_path, None)
