SecureHeaders::Configuration.default do |config|
  config.x_frame_options = "DENY"
  config.csp = {
    script_src: %w['self' https://cdn.example],
    img_src: %w[* data: https://img.example],
    default_src: %w['self'],
    object_src: %w['none']
  }
end

SecureHeaders::Configuration.override(:widget) do |config|
  config.x_frame_options = SecureHeaders::OPT_OUT
  config.referrer_policy = %w[origin strict-origin]
end

SecureHeaders::Configuration.named_append(:payments) do |_request|
  { script_src: %w[https://pay.example] }
end
