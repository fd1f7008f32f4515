"""`python -m topk`"""

import sys

from topk.cli.process import run

if __name__ == "__main__":
    sys.exit(run())
