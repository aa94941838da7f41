# These run the tools of the development environment, so that they are the versions that CI runs.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^src/
        pass_filenames: false
      - id: embedlint
        name: embedlint
        entry: embedlint check --tracked
        language: system
        pass_filenames: false
        always_run: true
