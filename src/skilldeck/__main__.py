from skilldeck.cli import main

main()
