"""The studio, a local web application for every part, and the export of a model as a standalone HTML file."""

lazy from rulewright.studio._export import export, export_results
lazy from rulewright.studio._server import Studio

__all__ = ["Studio", "export", "export_results"]
