"""`python -m dementia_lightning`."""

from dementia_lightning.cli.main import main

if __name__ == "__main__":
    main()
