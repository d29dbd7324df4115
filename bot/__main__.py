from bot.entry.cli import main

main()
