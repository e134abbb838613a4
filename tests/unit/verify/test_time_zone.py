"""A `TZ` that the image has no data for is a finding."""


def test_a_zone_needs_its_file_unless_it_states_its_offset(env):
    zones = env.write("zoneinfo/Asia/Shanghai", "").parents[1]

    def found(zone, directory=zones):
        return env.check("time-zone", env={"TZ": zone, "TZDIR": directory}).found("warning")

    assert [found(zone) for zone in (":Asia/Shanghai", "CST-8", "UTC")] == [[], [], []]
    assert (
        found("Asia/Shanghai", "/absent") == found("Asia/Peking") == [("time-zone-missing", "TZ")]
    )
