"""The rules by group, in the order of their documentation. `open-policy` is in `rules/policy/open_policy.py`."""

RULE_GROUPS = {
    "Policy": (
        *("sensitive-route", "missing-restriction", "unreadable-config", "invalid-policy", "ineffective-policy"),
        *("lost-policy", "open-policy", "unknown-feature", "unused-origin", "blocked-feature", "blocked-popup"),
        *("invalid-csp", "invalid-trial-token", "header-drift"),
    ),
    "Frames": (
        *("blocked-delegation", "invalid-allow", "missing-delegation", "broad-delegation", "blocked-frame"),
        *("invalid-sandbox", "withheld-referrer"),
    ),
    "Scripts": (
        *("unpinned-script", "unpinnable-script", "invalid-integrity", "blocked-script", "blocked-resource"),
        *("compromised-host", "script-before-tools", "missing-csp"),
    ),
    "Exposure": (
        *("unapproved-origin", "exposed-consequential-tool", "exposed-private-data", "invalid-origin"),
        *("caller-controlled-origin", "exposure-mismatch", "blocked-tools", "duplicate-tool"),
        *("unverified-tool-origin", "wrapped-api"),
    ),
    "Tools": (
        *("invalid-tool", "invalid-annotation", "removed-api", "steering-description", "unmarked-consequential"),
        *("misdeclared-tool", "unconfirmed-action", "unvalidated-input", "sensitive-form-tool"),
        *("personal-parameter", "unmarked-untrusted-content", "open-schema", "over-budget"),
    ),
    "Housekeeping": ("unused-ignore",),
}
RULE_NAMES = tuple(name for names in RULE_GROUPS.values() for name in names)
