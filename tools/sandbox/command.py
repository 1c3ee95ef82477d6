"""How a command that uses the sandbox ends: tidily, and with a message in place of a traceback."""

import signal
import sys
from collections.abc import Callable

from sandbox.client import ApiError
from sandbox.processes import ProcessError
from sandbox.programs import InstallError

INTERRUPTED_STATUS = 130


def run_command(main: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_STATUS)
    except (ApiError, InstallError, ProcessError, TimeoutError) as error:
        sys.exit(f"error: {error}")
