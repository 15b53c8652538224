import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.ros.segmentation import parameters
from rt_seg_ros.ros.segmentation.parameters import ModelParameters


@pytest.mark.parametrize(
    ("values", "sides"),
    [
        ({}, None),
        ({"input_size": "1024x512"}, (1024, 512)),
        ({"input_size": "1024"}, (1024, None)),
        ({"input_height": 256}, (None, 256)),
        ({"input_size": "1024x512", "input_width": 1024}, (1024, 512)),
    ],
)
def test_the_input_size_in_either_spelling(values, sides):
    assert ModelParameters(**values).settings(0).input_size == sides


def test_two_input_sizes_are_refused():
    with pytest.raises(SettingError, match="set only input_size"):
        ModelParameters(input_size="1024x512", input_width=768)


def test_the_launch_files_know_every_model():
    assert set(parameters.MODELS) == set(MODELS)
