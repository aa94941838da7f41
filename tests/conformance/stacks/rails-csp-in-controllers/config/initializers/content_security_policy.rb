Rails.application.config.content_security_policy do |policy|
  policy.default_src :self, :https
  policy.script_src :self, "https://cdn.example"
  policy.upgrade_insecure_requests
end
