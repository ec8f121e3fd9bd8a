"""Join the processes of a sweep over several hosts, and end promptly when that goes wrong."""

import argparse
import contextlib
import os
import socket
import threading
from collections.abc import Iterator

import jax

from cotjax.errors import InputError, printable
from cotjax.stopping import stop
from cotjax.sweeps.devices import LostProcessError, from_first_process

_SECONDS_TO_LEAVE = 10
_KEPT = "finished chunks are kept, and the same command resumes"


@contextlib.contextmanager
def joined(arguments: argparse.Namespace) -> Iterator[None]:
    """Within it, JAX spans every process that the arguments name, if they name any."""
    given = arguments.coordinator, arguments.processes, arguments.process_id
    if not arguments.distributed and given == (None, None, None):
        yield
        return
    _join(*_completed(*given, arguments.join_timeout), arguments.join_timeout)
    # A normal exit waits for the other processes at JAX's last barrier.
    try:
        from_first_process(
            int
        )  # connect now, so that a process that leaves early is missed at once
        yield
    except LostProcessError as error:
        stop(1, f"another process of this sweep has stopped ({printable(str(error))}); {_KEPT}")
    except Exception as error:
        status = 2 if isinstance(error, InputError) else 1
        timer = threading.Timer(_SECONDS_TO_LEAVE, stop, [status, "left the other processes"])
        timer.daemon = True
        timer.start()
        raise


def _completed(
    coordinator: str | None, processes: int | None, process: int | None, seconds: int
) -> tuple[str, int, int]:
    """What is not given comes from Slurm, or whatever launched the job."""
    # JAX has no public way to learn the address before it binds every interface.
    from jax._src.clusters import ClusterEnv

    coordinator = coordinator or os.environ.get("JAX_COORDINATOR_ADDRESS")
    if None in (coordinator, processes, process):
        try:
            coordinator, processes, process, _ = ClusterEnv.auto_detect_unset_distributed_params(
                coordinator, processes, process, None, None, seconds
            )
        except (ValueError, RuntimeError) as error:
            raise InputError(f"cannot join a cluster: {error}") from None
    if coordinator is None or processes is None or process is None:
        raise InputError(
            "cannot join a cluster; outside Slurm, give --coordinator, --processes and --process-id"
        )
    if process >= processes:
        raise InputError("--process-id counts from 0, and must be under --processes")
    return coordinator, processes, process


def _join(coordinator: str, processes: int, process: int, seconds: int) -> None:
    _host_and_port(coordinator)
    listening = os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", coordinator)
    if process == 0:
        _require_free(listening)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    missing = f"not all {processes} processes reached the coordinator at {coordinator}"
    # JAX's own time limit aborts the process, so ours comes first.
    timer = threading.Timer(seconds, stop, [2, f"{missing} within {seconds} s; see --join-timeout"])
    timer.start()
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            coordinator_bind_address=listening,
            initialization_timeout=seconds + 60,
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"cannot join a cluster: {error}") from None
    finally:
        timer.cancel()


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise InputError(
            f"the coordinator needs a host and a port, as in node1:8476, not {address}"
        )
    return host.strip("[]"), int(port)


def _require_free(address: str) -> None:
    """JAX's coordinator crashes if it cannot listen."""
    try:
        family, *_, where = socket.getaddrinfo(*_host_and_port(address), type=socket.SOCK_STREAM)[0]
        socket.create_server(where, family=family).close()
    except OSError as error:
        raise InputError(
            f"process 0 cannot listen on {address} ({error.strerror}); "
            "give --coordinator a free port on that process's own host"
        ) from None
