"""Spends its time on three lines of two functions, and imports nothing."""


def squares(count):
    total = 0
    for number in range(count):
        total += number * number % 7
    return total


def words(count):
    return len(",".join(map(str, range(count))))


for _ in range(100):
    squares(200_000)
    words(100_000)
