"""Printers that turn terms into the formula notation, Python, C and SMT-LIB."""

from rulewright.bits.formulas.printers._c import CPrinter
from rulewright.bits.formulas.printers._notation import NotationPrinter
from rulewright.bits.formulas.printers._python import PythonPrinter
from rulewright.bits.formulas.printers._smt import SmtPrinter, format_smt_literal
from rulewright.bits.formulas.printers._source import indent_lines

__all__ = ["CPrinter", "NotationPrinter", "PythonPrinter", "SmtPrinter", "format_smt_literal", "indent_lines"]
