"""`python -m svm_cli`."""

from svm_cli.command import main

if __name__ == "__main__":
    raise SystemExit(main())
