from trustgraph.cli.main import main

main()
