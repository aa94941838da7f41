Rails.application.routes.draw do
  get "home", to: "pages#home"
  get "extended", to: "pages#extended"
  get "emptied", to: "pages#emptied"
  get "trial", to: "pages#trial"
  get "off", to: "pages#off"
  get "assigned", to: "pages#assigned"
  get "typo", to: "pages#typo"
end
