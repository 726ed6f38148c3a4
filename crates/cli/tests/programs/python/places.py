"""Sleeps and works once at each of many places, and prints what Python itself says of them.

Each function is freed before the next is made, so that one takes another's address.
"""

import json
import sys
import time

from work import burn

seen = []


def pause():
    frame = sys._getframe(1)
    seen.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
    time.sleep(0.0001)
    burn(0.001)


for number in range(300):
    filler = "".join(f"    x = [{it}, abs({it})]\n" for it in range(number % 50))
    call = [
        "pause()",
        "for _ in [0]:\n\n        pause()",
        "x = (\n1,\n" + "\n" * 200 + "pause())",
    ]
    source = (
        "\n" * (number * 7 % 400)
        + f"def f{number}():\n{filler}    {call[number % 3]}\n"
    )
    space = {"pause": pause}
    exec(compile(source, "/made/up.py", "exec"), space)
    space.pop(f"f{number}")()
print(json.dumps(seen))
