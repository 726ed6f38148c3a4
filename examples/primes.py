"""Counts primes in two threads, which the GIL holds up. The program of docs/guides/python.md."""

from concurrent.futures import ThreadPoolExecutor


def is_prime(number: int) -> bool:
    divisor = 2
    while divisor * divisor <= number:
        if number % divisor == 0:
            return False
        divisor += 1
    return True


def count_primes(numbers: range) -> int:
    return sum(is_prime(number) for number in numbers)


def main() -> None:
    shares = [range(3, 300_000, 4), range(5, 300_000, 4)]
    with ThreadPoolExecutor(2) as pool:
        print(sum(pool.map(count_primes, shares)), "odd primes")


if __name__ == "__main__":
    main()
