import time

from builder.progress import Progress
from builder.serve.traffic_progress import TrafficProgress


class Lines(Progress, list):
    detail = list.append


def test_it_counts_requests_and_kernels_and_estimates_the_rest():
    lines = Lines()
    shown = TrafficProgress(lines, 400, start=time.monotonic() - 3010)
    for requests, kernels in (1, 30), (199, 41), (200, 41):
        shown.advance(requests, kernels)
    assert lines == [
        "1 of 400 requests, 30 kernels compiled",
        "200 of 400 requests, 41 kernels compiled, about 51 min left",
        "400 of 400 requests, 41 kernels compiled",
    ]
