import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from rulewright import life
from rulewright.cli import main

WIRE_RLE = "x = 5, y = 1, rule = WireWorld\nBA3C!"


@pytest.mark.parametrize("content", [WIRE_RLE.encode(), gzip.compress(WIRE_RLE.encode())])
def test_run_reads_standard_input(content):
    result = CliRunner().invoke(main, ["life", "run", "-", "-g", "2", "--json"], input=content)
    assert json.loads(result.stdout)["population"] == 5


def test_empty_standard_input_is_named_in_error(command):
    assert "standard input: contains no pattern" in command.run_expecting_error("life", "run", "-", "-g", 2)


def test_run_accepts_and_prints_apgcode(command):
    assert command.run_json("life", "run", "xq4_163", "-g", 8, "--identify")["apgcode"] == "xq4_153"


@pytest.mark.parametrize("options", [["--rules", "rules"], ["--rule", "rules/Wires.rule"]])
def test_run_uses_rule_file_and_its_colours(command, options):
    wireworld = life.Rule.parse("WireWorld")
    Path("rules").mkdir()
    Path("rules/Wires.rule").write_text(wireworld.to_rule_file("Wires"))
    Path("wire.rle").write_text(WIRE_RLE.replace("WireWorld", "Wires"))
    assert "wire.rle, line 1: rule 'Wires'" in command.run_expecting_error("life", "run", "wire.rle", "-g", 2)

    command("life", "run", "wire.rle", "-g", 2, "--out", "wire.png", "--scale", 1, *options)
    with Image.open("wire.png") as image:
        pixels = [image.convert("RGB").getpixel((1 + x, 1)) for x in range(5)]
    assert pixels == [wireworld.colours[state] for state in (3, 3, 2, 1, 3)]
