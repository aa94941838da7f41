Rails.application.routes.draw do
  get "home", to: "pages#home"
  get "appended", to: "pages#appended"
  get "replaced", to: "pages#replaced"
  get "embedded", to: "pages#embedded"
  get "named", to: "pages#named"
  get "open", to: "pages#open"
end
