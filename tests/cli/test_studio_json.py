from support.json_schema import describe_json


def test_export_json_schema(command):
    output = command.run_json("export", "life-mlp", "--html", "page.html")
    assert describe_json(output) == {"html": "str", "bytes": "int"}
