from buildimpact.cli import main

main()
