"""Trainers on frames that a test makes."""

import torch

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.learners import Student
from rt_seg_ros.training.start import starting_weights
from rt_seg_ros.training.trainer import Trainer

CPU = torch.device("cpu")


def frame_set(frames, **options):
    return FrameSet("test", "Test", frames, frames, **options)


def start_training(recipe, frames, device=CPU):
    """The trainer, and the weights that it changes."""
    torch.manual_seed(recipe.seed)
    weights = starting_weights(recipe, None, frames.classes, Size.of(frames.images[0]))
    return Trainer(recipe, Student(weights), [frame_set(frames)], device), weights
