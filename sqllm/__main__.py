from sqllm.cli.main import main

main()
