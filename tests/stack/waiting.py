import time

# Two runs of the schedule, with room for a machine that is busy with other things.
PATIENCE_SECONDS = 180


def until(what, probe):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.25)
    return value
