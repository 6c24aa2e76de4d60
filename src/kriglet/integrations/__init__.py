"""kriglet behind the interfaces of other libraries. Each needs its extra."""
