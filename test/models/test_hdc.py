from itertools import combinations_with_replacement, product

import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.hdc import avoids_gridding, dilation_rates


@pytest.mark.parametrize(
    ("rates", "verdict"), [([1, 2, 5], True), ([1, 2, 9], False), ([2, 2, 2], False), ([1], True)]
)
def test_the_papers_examples(rates, verdict):
    assert avoids_gridding(rates) is verdict


def test_rates_from_one_that_pass_leave_no_holes():
    rising = [(1, *rest) for rest in combinations_with_replacement(range(1, 12), 2)]
    passing = list(filter(avoids_gridding, rising))
    assert len(passing) > 10
    for rates in passing:
        reached = {sum(taps) for taps in product(*((-rate, 0, rate) for rate in rates))}
        assert len(reached) == 2 * sum(rates) + 1, rates


@pytest.mark.parametrize(
    ("scheme", "first", "second"),
    [
        ("none", [1] * 23, [1, 1, 1]),
        ("conv", [2, 1] * 11 + [2], [2, 1, 2]),
        ("RF", [1, 2, 3] * 7 + [2, 2], [3, 4, 5]),
        ("bigger", [1, 2, 5, 9] * 5 + [1, 2, 5], [5, 9, 17]),
    ],
)
def test_schemes_for_resnet_101(scheme, first, second):
    assert dilation_rates(scheme, [23, 3]) == [first, second]


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ([[1, 2, 9, 1], [1, 2, 3, 5]], r"\[1, 2, 9\] leave holes"),
        ([[1, 2, 3, 1], [2, 4, 6, 8]], "leave holes"),
        ([1, 2, 5, 9], "lists of 4 and 4 whole rates"),
    ],
)
def test_a_configs_own_rates_are_checked(rates, message):
    with pytest.raises(SettingError, match=message):
        dilation_rates(rates, [4, 4])
