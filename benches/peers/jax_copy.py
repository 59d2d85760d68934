"""Copy bandwidth: JAX reads and writes each word of a large array once a step. The result is the array's bytes."""

import jax
import jax.numpy as jnp
from driver import Workload, main

WORDS = 1 << 26


def copy() -> Workload:
    # XLA would drop a plain copy. Adding one costs nothing beside the memory traffic.
    jitted = jax.jit(lambda words: words + 1, donate_argnums=0)
    words = jnp.zeros(WORDS, jnp.uint32)

    def step(_: int) -> None:
        nonlocal words
        words = jitted(words)

    return Workload(step, lambda _: words.nbytes, lambda: words.block_until_ready())


if __name__ == "__main__":
    main("jax_copy", {"copy": copy})
