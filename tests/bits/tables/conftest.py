import pytest

from rulewright import bits


@pytest.fixture(scope="module")
def read_from_text(tmp_path_factory):
    """`bits.read_examples`, taking the content of the files rather than their paths."""
    directory = tmp_path_factory.mktemp("tables")

    def write_and_read(examples_text, queries_text="", **options):
        examples_path = directory / "examples.csv"
        examples_path.write_bytes(examples_text.encode())
        query_path = None
        if queries_text:
            query_path = directory / "queries.csv"
            query_path.write_bytes(queries_text.encode())
        return bits.read_examples(examples_path, query_path, **options)

    return write_and_read
