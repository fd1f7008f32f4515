"""`python -m topk`"""

import sys

from topk.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
