"""Streets with known geometry: boxes on flat ground, and KITTI's frames."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from lidar_support import info_fields
from rt_seg_ros.geometry.trajectory import displacement
from rt_seg_ros.geometry.transforms import from_pose

ROAD, SIDEWALK, BUILDING, POLE, SKY, PERSON, CAR = 0, 1, 2, 5, 10, 11, 13
OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # the pose of a forward-looking optical frame


def pose(x=0, y=0, z=0, *, yaw=0, pitch=0, roll=0):
    """In degrees; a positive pitch looks down."""
    turns = [displacement((0, 0, 0), turn) for turn in np.diag(np.radians([roll, pitch, yaw]))]
    return from_pose((x, y, z), (0, 0, 0, 1)) @ turns[2] @ turns[1] @ turns[0]


def optical(*place, **angles):
    return pose(*place, **angles) @ from_pose((0, 0, 0), OPTICAL)


def as_text(matrix):
    return " ".join(map(str, matrix[:3].ravel()))


class Box(NamedTuple):
    label: int
    x: tuple
    y: tuple
    z: tuple


class Street:
    """A road along x between two kerbs. `hill` is the x from which it rises, and its gradient."""

    def __init__(self, *boxes, kerbs=(-4, 4), hill=None):
        self.boxes, self.kerbs, self.hill = boxes, kerbs, hill

    def cast(self, origins, directions):
        """How many times each row of `directions` fits before a surface, and its class."""
        with np.errstate(all="ignore"):
            reach = np.where(directions[:, 2] < 0, -origins[..., 2] / directions[:, 2], np.inf)
            if self.hill:
                foot, gradient = self.hill
                above = origins[..., 2] - gradient * (origins[..., 0] - foot)
                nearing = gradient * directions[:, 0] - directions[:, 2]
                to_hill = np.where(nearing > 0, above / nearing, np.inf)
                reach = (np.minimum if gradient > 0 else np.maximum)(reach, to_hill)
            y = origins[..., 1] + reach * directions[:, 1]
            labels = np.where((self.kerbs[0] < y) & (y < self.kerbs[1]), ROAD, SIDEWALK)
            labels[np.isinf(reach)] = SKY
            for label, *sides in self.boxes:
                a, b = (((corner - origins) / directions).T for corner in np.transpose(sides))
                enters, leaves = np.minimum(a, b).max(0), np.maximum(a, b).min(0)
                hit = (enters > 0) & (enters <= leaves) & (enters < reach)
                reach[hit], labels[hit] = enters[hit], label
        return reach, labels.astype(np.uint8)

    def mask(self, camera_pose, info=None):
        info = info or info_fields()
        pixels = np.mgrid[: info.height, : info.width][::-1].reshape(2, -1).T[:, None].astype(float)
        lens = cv2.fisheye if info.distortion_model == "equidistant" else cv2
        flat = lens.undistortPoints(
            pixels, np.reshape(info.k, (3, 3)), np.array(info.d or [0.0] * 4)
        )
        directions = np.c_[flat[:, 0], np.ones(len(flat))] @ camera_pose[:3, :3].T
        return self.cast(camera_pose[:3, 3], directions)[1].reshape(info.height, info.width)

    def scan(self, pose_at, rings=64, spacing=0.42):
        """The front quarter of a sweep, from left to right: Nx3 points, classes and progress.

        `pose_at` gives the lidar's pose as the progress goes from 0 to 1.
        """
        progress = np.linspace(0, 1, 450)
        up, left = np.meshgrid(
            np.radians(3 - spacing * np.arange(rings)), np.pi * (0.25 - progress / 2)
        )
        rays = np.stack([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)], 2)
        poses = np.array([pose_at(each) for each in progress])
        directions = np.einsum("tij,trj->tri", poses[:, :3, :3], rays).reshape(-1, 3)
        reach, labels = self.cast(poses[:, :3, 3].repeat(rings, 0), directions)
        hit = reach < 100
        reach = reach[hit] + np.random.default_rng(0).normal(0, 0.015, hit.sum())
        points = np.float32(rays.reshape(-1, 3)[hit] * reach[:, None])
        return points, labels[hit], progress.repeat(rings)[hit]


class Kitti:
    """A frame of the object benchmark, with a rectified image."""

    def __init__(self, name):
        self._folder, self._name = Path(__file__).parents[2] / "shared/data/kitti", name
        if not self._folder.exists():
            pytest.skip("needs ../shared/data/kitti, which is not part of the repository")
        lines = (self._folder / f"calib/{name}.txt").read_text().strip().splitlines()
        numbers = {line.split(":")[0]: np.array(line.split()[1:], float) for line in lines}
        self.rgb = cv2.imread(str(self._folder / f"image_2/{name}.png"))[..., ::-1].copy()
        height, width, _ = self.rgb.shape
        self.info = {"width": width, "height": height, "p": numbers["P2"], "r": numbers["R0_rect"]}
        self.to_optical = np.vstack([numbers["Tr_velo_to_cam"].reshape(3, 4), [0, 0, 0, 1]])
        scan = np.fromfile(self._folder / f"velodyne/{name}.bin", np.float32)
        self.points = scan.reshape(-1, 4)[:, :3]

    def camera_pose(self):
        """Over a level frame on the ground below the lidar, which KITTI mounts at 1.73 m."""
        return pose(z=1.73) @ np.linalg.inv(self.to_optical)

    def standing(self):
        """The x and y of the points that stand in view."""
        x, y, z = self.points.T
        stands = (x > 6) & (x < 16) & (abs(y) < 0.7 * x) & (z > -1) & (z < 0.2)
        return x[stands], y[stands]

    def in_box(self, kind):
        """Which points are in the box of the frame's one object of that kind."""
        lines = (self._folder / f"label_2/{self._name}.txt").read_text().splitlines()
        (line,) = (line for line in lines if line.startswith(kind))
        height, width, length, *foot, turn = map(float, line.split()[8:])
        seen = self.points @ self.to_optical[:3, :3].T + self.to_optical[:3, 3]
        rectified = seen @ self.info["r"].reshape(3, 3).T
        along, down, across = ((rectified - foot) @ pose(pitch=np.degrees(turn))[:3, :3]).T
        is_over = (abs(along) < length / 2) & (abs(across) < width / 2)
        return is_over & (-height < down) & (down < -0.1)
