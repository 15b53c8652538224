import subprocess
import sys

FREED_ON_ANOTHER_THREAD = """
import gc, signal, threading
from rt_seg_ros import Segmenter

held = [Segmenter(weights="fast", input_size=(64, 32), engine="openvino")]
thread = threading.Thread(target=lambda: (held.pop().close(), gc.collect()))
thread.start()
thread.join()
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
signal.raise_signal(signal.SIGTERM)
"""


def test_signals_still_work_after_another_thread_frees_a_model():
    command = [sys.executable, "-c", FREED_ON_ANOTHER_THREAD]
    assert subprocess.check_output(command, text=True, timeout=120) == "handled\n"
