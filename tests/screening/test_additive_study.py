"""The printed additive figures, and the oracle that bounds them."""

import pytest

from spatialsdr.studies.additive import _oracle_table
from spatialsdr.studies.replication import Replication, printed_figures


def test_the_oracle_finds_a_clear_signal_but_falls_short_of_the_printed_counts():
    table = _oracle_table(Replication(60), printed_figures("additive"))
    assert table.loc[(3, 0, "normal", 1), "oracle"] >= 98
    hardest = table.loc[(4, 1, "wide", 1)]
    assert hardest[["printed, lowest", "printed, highest"]].tolist() == [190, 200]
    assert hardest["oracle"] == pytest.approx(15, abs=12)
