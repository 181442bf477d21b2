from sitecomb.cli.main import main

main()
