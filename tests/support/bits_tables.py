import numpy as np


def list_rows(table):
    return np.vstack([table.inputs, table.outputs]).T.tolist()
