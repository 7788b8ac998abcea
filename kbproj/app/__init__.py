"""What every feature is built on: the `App`, projects, live sessions, and the ways in which a feature plugs in."""
