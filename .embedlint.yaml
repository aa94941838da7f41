# yaml-language-server: $schema=docs/embedlint.schema.json
version: 1
exclude:
  - examples/faulty/ # wrong on purpose; naming it on the command line still lints it
  - src/ # the linter's own source names every header that it looks for
  - benchmarks/
