"""Lets `python -m sitecomb` run the command."""

from sitecomb.cli.main import main

main()
