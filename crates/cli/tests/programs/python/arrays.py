"""Usage: arrays.py dask|jax. Computes under a function of its own."""

import sys

from work import burn


def task(_):
    burn(0.2)


def with_dask():
    from dask.distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ) as it:
        it.gather(it.map(task, range(4)))


def with_jax():
    import jax

    product = jax.jit(lambda it: jax.numpy.tanh(it @ it))
    matrix = jax.numpy.ones((1000, 1000))
    for _ in range(20):
        matrix = product(matrix).block_until_ready()
    task(0)


if __name__ == "__main__":
    {"dask": with_dask, "jax": with_jax}[sys.argv[1]]()
    print("done")
