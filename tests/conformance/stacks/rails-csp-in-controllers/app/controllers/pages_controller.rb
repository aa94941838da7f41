class PagesController < ActionController::Base
  content_security_policy(only: :extended) do |policy|
    policy.directives["script-src"] << "https://chat.example"
    policy.frame_src "https://video.example"
  end
  content_security_policy(only: :emptied) do |policy|
    policy.script_src nil
    policy.upgrade_insecure_requests false
  end
  content_security_policy(only: :typo) { |policy| policy.script_src "self" }
  content_security_policy_report_only only: :trial
  content_security_policy false, only: :off
  before_action :limit_frames, only: :assigned

  private

  def limit_frames
    request.content_security_policy = ActionDispatch::ContentSecurityPolicy.new { |policy| policy.frame_src :self }
  end
end
