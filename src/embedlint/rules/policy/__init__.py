"""Rules about `Permissions-Policy` and the other policy headers."""

from embedlint.rules.policy.blocked_feature import blocked_feature
from embedlint.rules.policy.blocked_popup import blocked_popup
from embedlint.rules.policy.header_drift import header_drift
from embedlint.rules.policy.ineffective_policy import ineffective_policy
from embedlint.rules.policy.invalid_csp import invalid_csp
from embedlint.rules.policy.invalid_policy import invalid_policy
from embedlint.rules.policy.invalid_trial_token import invalid_trial_token
from embedlint.rules.policy.lost_policy import lost_policy
from embedlint.rules.policy.missing_restriction import missing_restriction
from embedlint.rules.policy.open_policy import open_policy
from embedlint.rules.policy.sensitive_route import sensitive_route
from embedlint.rules.policy.unknown_feature import unknown_feature
from embedlint.rules.policy.unreadable_config import unreadable_config
from embedlint.rules.policy.unused_origin import unused_origin

RULES = (
    sensitive_route,
    missing_restriction,
    unreadable_config,
    invalid_policy,
    ineffective_policy,
    lost_policy,
    open_policy,
    unknown_feature,
    unused_origin,
    blocked_feature,
    blocked_popup,
    invalid_csp,
    invalid_trial_token,
    header_drift,
)
