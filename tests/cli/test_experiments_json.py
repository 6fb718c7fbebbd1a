from support.json_schema import describe_json


def test_reproduce_listing_json_schema(command):
    output = command.run_json("reproduce")
    assert describe_json(output) == {"experiments": [{"name": "str", "cost": "str", "title": "str"}]}
