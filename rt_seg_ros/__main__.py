"""`python -m rt_seg_ros` is `rt-seg`, in the form that `torchrun` starts."""

import sys

from rt_seg_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
