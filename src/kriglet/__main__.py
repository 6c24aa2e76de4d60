from kriglet.cli import main

raise SystemExit(main())
