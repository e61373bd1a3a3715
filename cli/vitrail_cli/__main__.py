from vitrail_cli.main import main

main()
