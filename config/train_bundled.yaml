# The data and classes of the bundled weights. docs/training.md explains each key.
classes: with_obstacle
data:
  - path: camvid
    share: 0.23
  - path: kitti_semantics
    share: 0.2
    credit: >-
      KITTI semantic benchmark, labelled by Alhaija, Mustikovela, Mescheder, Geiger and Rother;
      CC BY-NC-SA 3.0
  - path: bdd_boxes
    share: 0.57
    all_boxed: true
    teacher_pixels: 196000  # labels them in three fifths of the time
    credit: >-
      BDD100K, with boxes by Yu et al. and model-labelled masks; for educational, research and
      not-for-profit use
cutouts: cutouts
cutouts_credit: >-
  COCO 2017, outlined by Lin et al. (CC BY 4.0), from photographs under CC BY, BY-SA, BY-NC and
  BY-NC-SA 2.0
teacher_confidence: 0.5
favoured_classes: [person]
frame_pixels: 300000
