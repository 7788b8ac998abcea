"""Each module measures one area beside its peer. docs/benchmarks.md has the commands and the figures."""
