import time

from builder.agent.traffic.progress import TrafficProgress


def test_it_counts_requests_and_kernels_and_estimates_the_rest():
    shown = TrafficProgress(400, start=time.monotonic() - 3010)
    lines = [shown.advance(*counts) for counts in ((1, 30), (199, 41), (200, 41))]
    assert lines == [
        "1 of 400 requests, 30 kernels compiled",
        "200 of 400 requests, 41 kernels compiled, about 51 min left",
        "400 of 400 requests, 41 kernels compiled",
    ]
