"""Tables of examples, either integers or messages with checksums, and the readers for users' files."""

from rulewright.bits.tables._document import MAX_FILE_MEGABYTES
from rulewright.bits.tables._messages import Messages
from rulewright.bits.tables._read import (
    Examples,
    parse_examples,
    parse_queries,
    parse_query,
    parse_query_messages,
    read_examples,
    read_query_file,
    read_table,
)
from rulewright.bits.tables._sequence import SequenceValues, parse_sequence, read_sequence
from rulewright.bits.tables._table import STANDARD_WIDTHS, Table

__all__ = [
    "MAX_FILE_MEGABYTES",
    "STANDARD_WIDTHS",
    "Examples",
    "Messages",
    "SequenceValues",
    "Table",
    "parse_examples",
    "parse_queries",
    "parse_query",
    "parse_query_messages",
    "parse_sequence",
    "read_examples",
    "read_query_file",
    "read_sequence",
    "read_table",
]
