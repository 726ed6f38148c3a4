import asyncio
import contextlib
import pickle

import skewline

skewline.name_thread("a name of more than fifteen bytes")
residual = pickle.loads(pickle.dumps(skewline.Counter("residual", group="solver")))
moved = skewline.Counter(
    "moved", unit="B", value_type=int, mode="accumulated", interval="since-last"
)


@skewline.region("inner")
def advance(step: int) -> int:
    residual.record(1 / 2**step)
    moved.record(10 * step - 15)
    if step == 3:
        raise StopIteration
    return step + 1


@skewline.region("outer")
async def sequence() -> None:
    await asyncio.sleep(0)
    with contextlib.suppress(StopIteration):
        advance(advance(advance(1)))
    skewline.pause()
    with skewline.region("unseen"):
        skewline.mark("unseen")
        moved.record(1000)
    skewline.resume()
    skewline.mark("done")


asyncio.run(sequence())
assert advance.__name__ == "advance"
