"""Usage: python test/cuda_stand_in MODULE [ARGUMENTS]. Runs a module on the simulated GPU."""

import os
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ["TRITON_INTERPRET"] = "1"
    sys.path[0] = str(Path(__file__).parents[1])
    from cuda_stand_in import simulated_gpu

    del sys.argv[0]
    with simulated_gpu():
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
