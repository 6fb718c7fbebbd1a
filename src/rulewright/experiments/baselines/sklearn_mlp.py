"""Learning a Life-like rule with scikit-learn's multilayer perceptron."""

from sklearn.neural_network import MLPClassifier
from threadpoolctl import ThreadpoolController

from rulewright import life


def fit_until_exact(rule: str, thread_pools: ThreadpoolController) -> None:
    """Train with L-BFGS, from new random weights each time, until all 512 neighbourhoods are classified correctly.

    Args:
        rule: A two-state rule, such as "B3/S23".
        thread_pools: Limits BLAS to one thread, since two take a hundred times as long. The caller creates it, to
            keep its scan of the loaded libraries out of the timing.
    """
    inputs = 2.0 * life.NEIGHBOURHOOD_CELLS - 1  # (512, 9), each -1 or 1
    targets = life.Rule.parse(rule).table
    network = MLPClassifier((32, 32), solver="lbfgs", max_iter=5000)
    with thread_pools.limit(limits=1):
        accuracy = 0.0
        while accuracy < 1:
            accuracy = network.fit(inputs, targets).score(inputs, targets)
