"""Building SyGuS tasks for tests."""

SORT = "(_ BitVec 16)"
VERSION_1_SORT = "(BitVec 16)"
BASIC_RULES = "#x0001 v (bvnot S) (half S) (bvand S S) (bvadd S S)"


def format_macros(sort):
    return (
        f"(define-fun half ((x {sort})) {sort} (bvlshr x #x0001))\n"
        f"(define-fun pick ((x {sort}) (y {sort}) (z {sort})) {sort} (ite (= x #x0001) y z))\n"
    )


def format_task(sort, grammar, claims):
    """Return a task for the function `g` of `v`, with a constraint for each of `claims`."""
    synth_fun = f"(synth-fun g ((v {sort})) {sort} {grammar})\n"
    constraints = "".join(f"(constraint {claim})\n" for claim in claims)
    return f"(set-logic BV)\n{format_macros(sort)}{synth_fun}{constraints}(check-synth)"


# Its solution is `(half v)`. The second example has its output first.
SMALL_TASK = format_task(
    SORT,
    grammar=f"((S {SORT}) (B Bool)) ((S {SORT} ({BASIC_RULES} (ite B S S))) (B Bool ((= S S) (not B))))",
    claims=["(= (g #x0002) #x0001)", "(= (_ bv4 16) (g #x0008))"],
)
