from bot.entry.cli.main import main

main()
