"""The topics that the commands use unless told otherwise."""

CAMERA_TOPIC = "/camera/image_raw"
LABEL_TOPIC = "/camera/labels"
MASK_TOPIC = "/segmentation/mask"
LABEL_SET_SUFFIX = "/label_set"  # of the String topic beside labels or masks that names their set
