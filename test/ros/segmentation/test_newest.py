from concurrent.futures import ThreadPoolExecutor

from rt_seg_ros.ros.segmentation.newest import NewestSlot


def test_newer_replaces_older_and_closing_wakes_the_consumer():
    slot = NewestSlot()
    for item in range(5):
        slot.put(item)
    assert slot.take() == 4
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(slot.take)
        slot.close()
        assert waiting.result(timeout=30) is None
