import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.search.ranking.arrays import common_positions

IDS = st.sets(st.integers(1, 40)) | st.sets(st.integers(1, 40) | st.just(10**12))


@settings(derandomize=True, deadline=None)
@given(st.lists(IDS, max_size=4), IDS)
def test_shared_ids_are_placed_however_far_apart_they_lie(lists, among):
    members = sorted(among)
    found = common_positions([np.array(sorted(ids), np.int64) for ids in lists], np.array(members, np.int64))
    assert [places.tolist() for places in found] == [
        [at for at, id in enumerate(members) if id in ids] for ids in lists
    ]
