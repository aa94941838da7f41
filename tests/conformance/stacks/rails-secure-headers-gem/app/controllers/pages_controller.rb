class PagesController < ActionController::Base
  before_action :allow_video, only: :appended

  def replaced
    override_content_security_policy_directives(script_src: %w[https://other.example])
    override_x_frame_options("SAMEORIGIN")
  end

  def embedded
    use_secure_headers_override(:widget)
  end

  def named
    use_content_security_policy_named_append(:payments)
  end

  def open
    SecureHeaders.opt_out_of_all_protection(request)
  end

  private

  def allow_video
    append_content_security_policy_directives(frame_src: %w[https://video.example], object_src: %w['self'])
  end
end
