import sys

from deniable_server.cli import main

if __name__ == "__main__":
    sys.exit(main())
