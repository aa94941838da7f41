require_relative "boot"
require "action_controller/railtie"
require "action_view/railtie"

module Store
  class Application < Rails::Application
    config.load_defaults 6.1
  end
end
