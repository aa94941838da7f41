"""Rules about the `Permissions-Policy` header."""

from embedlint.rules.policy.ineffective_policy import ineffective_policy
from embedlint.rules.policy.invalid_policy import invalid_policy
from embedlint.rules.policy.lost_policy import lost_policy
from embedlint.rules.policy.open_policy import open_policy
from embedlint.rules.policy.sensitive_route import sensitive_route
from embedlint.rules.policy.unknown_feature import unknown_feature
from embedlint.rules.policy.unused_origin import unused_origin

RULES = (sensitive_route, invalid_policy, ineffective_policy, lost_policy, open_policy, unknown_feature, unused_origin)
