from bird.cli import main

main()
