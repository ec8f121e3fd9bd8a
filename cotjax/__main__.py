"""`cotjax` and `python -m cotjax`: the settings that hold for a whole process, then a command."""

import gc
import os
import sys

from cotjax.cli import command_of, execute
from cotjax.cli.arguments import parser
from cotjax.stopping import stop_on_signals


def main() -> int:
    """Run the command line as a process of its own."""
    stop_on_signals()
    # XLA logs a false alarm about the processor's features for each program read from a cache.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

    gc.disable()  # what the imports make lives to the end, and need never be searched for garbage
    arguments = parser().parse_args()
    command_of(arguments)
    gc.freeze()
    gc.enable()
    if "jax" not in sys.modules:
        return execute(arguments)

    from cotjax.cli.cache import cached_compilations
    from cotjax.hlo.platforms import Platform, skip_absent_hardware

    skip_absent_hardware()
    # `span` reads the program that XLA usually makes.
    if Platform("cuda").has_compiler and arguments.command != "span":
        ask_for_determinism()
    with cached_compilations():
        return execute(arguments)


def ask_for_determinism() -> None:
    """A GPU otherwise adds in any order, and picks kernels by timing them. A user's flag stands."""
    flags = os.environ.get("XLA_FLAGS", "")
    is_a_file = bool(flags.strip()) and not flags.lstrip().startswith("--")
    if "deterministic_ops" not in flags and not is_a_file:
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()


if __name__ == "__main__":
    sys.exit(main())
