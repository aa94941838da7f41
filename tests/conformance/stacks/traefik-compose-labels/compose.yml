services:
  traefik:
    image: traefik:v3.7
    command:
      - --entrypoints.web.address=:80
      - --entrypoints.web.http.middlewares=referrer@docker
      - --providers.docker.exposedbydefault=False
    labels:
      traefik.enable: "true"
      traefik.http.middlewares.referrer.headers.referrerPolicy: strict-origin
      traefik.http.middlewares.site.headers.permissionsPolicy: camera=(), tools=(self)
      traefik.http.middlewares.site.headers.frameDeny: "True"
  web:
    image: shop
    labels:
      - traefik.enable=true
      - traefik.http.routers.web.rule=Host(`app.example`)
      - traefik.http.routers.web.middlewares=site
      - traefik.http.routers.login.rule=Host(`app.example`) && PathRegexp(`^/login/?$$`)
      - traefik.http.routers.login.middlewares=closed, site@docker
      - traefik.http.middlewares.closed.headers.customresponseheaders.Permissions-Policy=tools=()
      - traefik.http.middlewares.closed.headers.permissionspolicy=usb=()
      - traefik.http.routers.embed.rule=Host(`app.example`) && PathPrefix(`/embed`)
      - traefik.http.routers.embed.middlewares=open
      - traefik.http.middlewares.open.chain.middlewares=unframed,site
      - traefik.http.middlewares.unframed.headers.customResponseHeaders.X-Frame-Options=
      - traefik.http.routers.help.rule=Host(`app.example`) && Path(`/help`)
      - traefik.http.routers.help.middlewares=help
      - traefik.http.middlewares.help.headers.frameDeny=0
      - traefik.http.middlewares.help.headers.permissionsPolicy=midi=()
      - traefik.http.routers.both.rule=Host(`app.example`) && Path(`/both`)
      - traefik.http.routers.both.middlewares=both
      - traefik.http.middlewares.both.headers.frameDeny=true
      - traefik.http.middlewares.both.headers.customFrameOptionsValue=SAMEORIGIN
  unlisted:
    image: shop
    labels:
      - traefik.http.routers.unlisted.rule=Host(`app.example`) && PathPrefix(`/unlisted`)
  disabled:
    image: shop
    labels:
      - traefik.enable=False
      - traefik.http.routers.disabled.rule=Host(`app.example`) && PathPrefix(`/disabled`)
