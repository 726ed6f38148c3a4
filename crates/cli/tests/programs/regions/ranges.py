import nvtx


@nvtx.annotate("decorated", color="blue")
def decorated() -> None:
    nvtx.mark("mark")


overlapping = nvtx.start_range("overlapping")
with nvtx.annotate("outer", domain="library"):
    nvtx.end_range(overlapping)
    decorated()
    decorated()
