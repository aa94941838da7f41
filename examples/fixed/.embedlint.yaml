# Nothing needs stating. This file only marks the example as a project of its own inside the repository.
