from dropdex.cli import main

main()
