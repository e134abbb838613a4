from builder.agent.traffic.progress import TrafficProgress


def test_it_counts_requests_and_kernels_and_estimates_the_rest_without_the_compiles():
    shown, lines = TrafficProgress(400, kernels=9), []
    for seconds, requests, kernels in (9000, 100, 41), (1510, 100, 41), (1, 200, 41):
        shown.last_report -= seconds
        lines.append(shown.advance(requests, kernels))
    assert lines == [
        "100 of 400 requests, 41 kernels compiled",
        "200 of 400 requests, 41 kernels compiled, about 51 min left",
        "400 of 400 requests, 41 kernels compiled",
    ]
