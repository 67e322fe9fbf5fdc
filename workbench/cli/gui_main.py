"""`workbench-gui [FILE]`, the entry point that opens the window without a console."""

import sys
from pathlib import Path
from typing import NoReturn

from workbench.cli.process_setup import configure_process


def main() -> NoReturn:
    configure_process()
    try:
        from workbench.gui.app import launch

        sys.exit(launch(Path(sys.argv[1]) if sys.argv[1:] else None))
    except Exception as error:
        if sys.platform == "win32":
            import ctypes

            # Standard error is not visible, and Qt itself may have failed to load.
            message = f"The window could not open. {type(error).__name__}: {error}"
            ctypes.windll.user32.MessageBoxW(None, message, "Tree Workbench", 0)
        raise


if __name__ == "__main__":
    main()
