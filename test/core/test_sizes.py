import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import parse_sides, parse_size, sides_text


@pytest.mark.parametrize("text", ["1024x512", " 1024 X 512 ", "1024\N{MULTIPLICATION SIGN}512"])
def test_sizes_as_people_type_them(text):
    assert parse_size(text, "size") == parse_sides(text, "size") == (1024, 512)


def test_a_width_alone_is_an_input_size_only():
    assert parse_sides(640, "size") == (640, None)
    assert sides_text((640, None)) == "640"
    with pytest.raises(SettingError, match="size is '640'; valid values: WxH"):
        parse_size("640", "size")


@pytest.mark.parametrize("text", ["", "x512", "1024x", "0x0", "31", "4097", "64x64x3", "9" * 12])
def test_other_texts_are_refused(text):
    with pytest.raises(SettingError, match="sides of 32 to 4096"):
        parse_sides(text, "size")
