from yawline_services.cli import main

main()
