- id: embedlint
  name: embedlint
  description: Checks that headers, frames and scripts agree on what the browser, and an AI agent, may do.
  # Untracked files stay on disk while a hook runs, and could hide a fault of the commit.
  entry: embedlint check --tracked --hook
  # pre-commit hides all that a passing hook prints, and so would hide new warnings and the summary.
  verbose: true
  language: python
  # A header's edit can break a page that the commit does not touch, and a deleted file is never passed.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
