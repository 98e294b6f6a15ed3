"""`python -m markovcat` is the `markovcat` command."""

from markovcat.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
