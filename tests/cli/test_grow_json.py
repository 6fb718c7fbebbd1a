"""A snapshot of the released `--json` keys of `rulewright grow`."""

from PIL import Image

from support.json_schema import describe_json


def test_grow_json_matches_snapshot(command):
    Image.linear_gradient("L").save("gradient.png")
    result = command.run_json("grow", "gradient.png", "--size=4", "--steps=1", "--out=run")
    assert describe_json(result) == {
        "psnr": "float",
        "psnr_lasting": "float",
        "psnr_healed": "float",
        "gif": "str",
        "removed_background": "NoneType",
        "steps": "int",
        "finished": "bool",
    }
