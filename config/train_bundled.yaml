# What the recipes of all the bundled weights share. docs/training.md explains each key.
classes: with_obstacle
cutouts: cutouts
cutouts_credit: >-
  COCO 2017, outlined by Lin et al. (CC BY 4.0), from photographs under CC BY, BY-SA, BY-NC and
  BY-NC-SA 2.0
teacher_confidence: 0.5
favoured_classes: [person]
frame_pixels: 300000
