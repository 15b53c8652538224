from pathlib import Path

import pytest

from rt_seg_ros.ros.environment import allow_large_images, keep_private


@pytest.mark.parametrize(
    ("environment", "reaches_network"),
    [
        ({}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_DISTRO": "humble", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
    ],
)
def test_profile_neither_widens_nor_narrows_the_reach(environment, reaches_network, tmp_path):
    allow_large_images(environment, tmp_path)
    profile = Path(environment["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text()
    assert ("UDPv4" in profile) == reaches_network
    assert "<segment_size>" in profile


@pytest.mark.parametrize(
    "environment",
    [
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"},
    ],
)
def test_a_users_dds_settings_stay(environment, tmp_path):
    after = dict(environment)
    allow_large_images(after, tmp_path)
    assert after == environment


def test_a_profile_in_the_working_folder_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    environment = {}
    allow_large_images(environment, tmp_path)
    assert environment == {}


def test_private_means_another_domain_and_no_peers():
    environment = {"ROS_DOMAIN_ID": "220", "ROS_STATIC_PEERS": "car", "ROS_DISCOVERY_SERVER": "car"}
    keep_private(environment)
    assert environment["ROS_DOMAIN_ID"] != "220"
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "car" not in environment.values()
