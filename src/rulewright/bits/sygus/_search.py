"""The strategy that runs the formula search on rows of inputs and outputs."""

from collections.abc import Iterator
from typing import final

import numpy as np

from rulewright.bits.search import RowSet, Search, SearchLimits
from rulewright.bits.sygus._derivation import TermDeriver
from rulewright.bits.sygus._grammar import build_search_grammar
from rulewright.bits.sygus._sexpressions import SExpression
from rulewright.bits.sygus._task import SygusTask
from rulewright.bits.tables import Table


@final
class SearchStrategy:
    """Searches the part of the grammar of `task` that `build_search_grammar` selects.

    Attributes:
        grammar: That part, or None if it is empty.
        search: The latest search.
    """

    def __init__(self, task: SygusTask, limits: SearchLimits, rng: np.random.Generator) -> None:
        self._deriver = TermDeriver(task)
        self._limits = limits
        self._rng = rng
        self.grammar = build_search_grammar(task, self._deriver)
        self.search: Search | None = None

    def propose_bodies(self, table: Table | None) -> Iterator[SExpression | None]:
        """Yield None after each round, and finally a body that fits `table`."""
        if self.grammar is None or table is None:
            return
        rows = RowSet.from_table(table)
        search = Search(self.grammar, strategies=[], rows=rows, exact=True, rng=self._rng)
        self.search = search
        while not search.is_finished and not self._limits.is_past_deadline():
            search.advance_round(self._limits, lambda: None)
            # Once a term fits, the rounds that shorten it are not interrupted by other strategies.
            if search.compute_best_accuracy() < 1 and not self._limits.is_past_deadline():
                yield None
        if rows.compute_match_mask(search.best_term).all() and (body := self._deriver.derive_term(search.best_term)):
            yield body
