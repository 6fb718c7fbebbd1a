"""The `--json` output of `rulewright export`."""

from typing import Any


def serialize_export(html_path: str, byte_count: int) -> dict[str, Any]:
    return {"html": html_path, "bytes": byte_count}
