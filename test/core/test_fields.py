from dataclasses import dataclass

import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import filled, setting


@dataclass
class Part:
    name: str
    share: float = setting(1.0, between=(0, 1))


@dataclass
class Whole:
    steps: int = setting(5, between=(1, 9000))
    loss: str = setting("a", one_of=("a", "b"))
    mirrored: bool = False
    scales: list[float] = setting([1.0], between=(0.1, 4))
    parts: tuple[Part, ...] = ()


def test_values_take_their_fields_types():
    given = {"steps": "1e3", "loss": None, "mirrored": "True", "scales": 2, "parts": [{"name": 7}]}
    whole = filled(Whole, given, "file")
    assert whole == Whole(1000, "a", True, [2.0], (Part("7"),))
    assert (type(whole.steps), type(whole.scales[0])) == (int, float)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"steps": 1.5}, "steps in file is 1.5; valid values: whole numbers 1 to 9000"),
        ({"steps": True}, "steps in file is True"),
        ({"steps": "inf"}, "steps in file is 'inf'"),
        ({"loss": "c"}, "loss in file is 'c'; valid values: a, b"),
        ({"mirrored": 1}, "valid values: true or false"),
        ({"scales": [1, float("nan")]}, "scales in file is nan"),
        ({"stpes": 1}, "a key in file is 'stpes'; valid values: steps"),
        ({"parts": [{"share": 1}]}, "name in parts in file is missing"),
        ({"parts": ["a"]}, "keys with values, of name, share"),
    ],
)
def test_a_refusal_names_the_key_and_what_is_valid(given, message):
    with pytest.raises(SettingError, match=message):
        filled(Whole, given, "file")
