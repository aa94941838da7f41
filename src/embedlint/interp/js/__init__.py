"""This package is a small, bounded evaluator for JavaScript and TypeScript. It runs nothing of the program.

    machine = Evaluator(files_of(project), hooks)
    config = machine.export(project.read("next.config.ts"))            # or any named export; CommonJS too
    result = machine.run(machine.get(config, "headers", span), [], span)
    machine.value(result, span)                                        # as core.values
    machine.unchecked                                                  # the limits that were passed

Values (`Val`) are `Text`, `Scalar` and `Unknown` from `core.values`, and:

- `Obj` (`entries_of`, `is_complete`), `Arr` (`items`; `is_certain(item)` is false for one that may be missing or is
  `More`), `Regex`, and `Element` for JSX (`name`, `tag`, `props`);
- `Closure` and `Module`, whose `span.path` is their file. `import()` gives a `Module` that has not run yet;
- `External`, for what comes from a package or is global: `package`, `path`, `parent` and `args`;
- `Native(span, run)`, a function in Python. With `Obj(span, props)` or `open_object` it makes stand-ins such as a
  request. Keep their state in `props` and change it with `machine.write`, and a change made under a condition that
  cannot be decided comes out as a `Choice`;
- `Choice`, one of several `options`, among which `ABSENT` means "not set". `options_of` takes any value.

A promise is its value. A call that seems sure to throw gives `Thrown`, and returning that throws. Other code goes on
after it, since what made the call fail may have been put right by code that was not followed.

Subclass `Hooks` to see or answer calls and assignments on externals. `machine.undecided` tells whether the present
code may not run. `with machine.isolation():` undoes what runs inside it, as for one request. `machine.choose`, `maybe`
and `when` run Python code under a condition. Inside a hook or a `Native`, call functions with `machine.call`; from
outside, use `run`, or wrap the work in `machine.guarded`, which enforce the limits.

Import each name from its own module (`objects`, `choices`, `coercion`, `members`, `machine`, `program`), so that
what only resolves imports does not load the evaluator.
"""
